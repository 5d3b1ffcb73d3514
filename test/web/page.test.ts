// The built page in Chromium, opened from its file.
import { describe, expect, test } from "vitest";
import { MAKERS } from "../../src/formats/registry.ts";
import { describeInBrowser, FILE, MARKUP } from "./browser.ts";

const ID = "512389598412804096";

describeInBrowser("the page", (visit) => {
  describe("inspect", () => {
    test("shows a pasted ID's bits, its time in UTC and local, and other readings; its link shows the same", async () => {
      const { page, shows, copy } = await visit(FILE);
      await shows("Try one");
      await page.getByLabel("ID", { exact: true }).fill(` "${ID}",`);
      await shows(/2023-11-14T22:13:20.000Z.*15 Nov 2023, 07:13:20.*Other plausible readings.*discord/s);
      const bits = page.locator(".bits code");
      expect(BigInt(`0b${(await bits.allTextContents()).join("")}`)).toBe(BigInt(ID));
      expect(new Set(await bits.evaluateAll((all) => all.map((it) => getComputedStyle(it).color))).size).toBe(3);

      await page.getByRole("link", { name: "discord" }).click();
      await shows("Snowflake, discord layout");
      await (await visit(await copy("Copy link"))).shows(/Snowflake, discord layout.*2018-11-14T22:13:20.000Z/s);
    });

    test.each([
      ["017F22E2-79B0-7CC3-98C4-DC0C0C07398F", /UUID version 7.*2022-02-22T19:22:22.000Z/s],
      ["919108f7-52d1-4320-9bac-f847db4148a8", /holds no time/],
      ["user_01fwhe4ydgfk1shh6w1g60eecf", /Prefix\s+user\s+UUID\s+017f22e2-79b0-7cc3-98c4-dc0c0c07398f/],
      ["7", /No known layout/],
      ["1.38205E+18", /digits are already lost/],
      [MARKUP, /<img src=x.* is not an ID/],
    ])("%s", async (id, text) => {
      const { page, shows } = await visit(`${FILE}#inspect?${new URLSearchParams({ id })}`);
      await shows(text);
      expect(await page.locator("img").count()).toBe(0);
    });
  });

  test("generate makes every format, one or many, and copies them", async () => {
    const { page, shows, copy } = await visit(`${FILE}#generate`);
    const firsts = new Set();
    for (const { name } of MAKERS) {
      await page.getByLabel("Format").selectOption(name);
      firsts.add(await page.innerText("pre"));
    }
    expect([firsts.size, (await page.innerText("pre")).slice(0, 5)]).toEqual([MAKERS.length, "user_"]);
    await page.getByLabel("Count").fill("500");
    expect(new Set((await copy("Copy")).split("\n")).size).toBe(500);
    await page.getByLabel("Count").fill("10001");
    await shows("from 1 to 10000");
  });

  test("design moves bits by keyboard, and gives no command for a layout that cannot be used", async () => {
    const { page, shows } = await visit(`${FILE}#design?epoch=2024-01-01`);
    await shows(/2093-09-06.*4,096,000.*No: 63 bits.*1,024 node numbers/s);
    await page.getByRole("slider", { name: "node" }).press("ArrowRight");
    await shows(/2,048,000.*2,048 node numbers.*time: 41, node: 11, sequence: 11/s);
    await page.getByRole("slider", { name: "node" }).press("Home");
    await shows(/Yes, in 53 bits.*no spare node.*time: 41, sequence: 12/s);

    await page.getByRole("slider", { name: "time" }).press("Home");
    for (const [epoch, reason] of [
      ["2024-01-01", "has ended"],
      ["2999-01-01", "must be in the past"],
      ["", "Enter the epoch"],
    ]) {
      await page.getByLabel("Epoch").fill(epoch);
      await shows(reason);
      expect(await page.locator("pre").count()).toBe(0);
    }
  });

  test("choose starts at UUIDv7, and is reached and answered by keyboard alone", async () => {
    const { page, shows } = await visit(`${FILE}#generate`);
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await press("Tab", "Tab", "Tab", "Tab", "Enter");
    await shows(/UUIDv7.*uuidv7\(\)/s);
    await press("Tab", "ArrowRight");
    await shows(/Leased Snowflake.*graupel init.*getGenerator/s);
    await (await visit(page.url())).shows("Leased Snowflake");
  });
});
