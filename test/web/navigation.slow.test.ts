// Moving between the views, and how each fits its screen. SCREENSHOTS=folder keeps a picture of each.
import { expect, test } from "vitest";
import { serve } from "../support/serve.ts";
import { describeInBrowser, FILE } from "./browser.ts";

const ID = "512389598412804096";

/** For each view: some work, and what shows that it is still there. */
const WORK = {
  Inspect: [(page) => page.getByLabel("ID", { exact: true }).fill(ID), "2023-11-14T22:13:20.000Z"],
  Generate: [
    async (page) => {
      await page.getByLabel("Format").selectOption("typeid");
      await page.getByLabel("Prefix").fill("");
    },
    /TypeID\s+Copy\s+0\w{25}$/,
  ],
  Design: [(page) => page.getByRole("slider", { name: "node" }).fill("6"), "node=6,"],
  Choose: [(page) => page.getByLabel("Sortable text").check(), "ulid()"],
};

const SCREENS = {
  snowflake: "inspect?id=396350875180007424",
  layout: `inspect?id=${ID}&layout=epoch=2020-01-01T00:00:00.000Z,tickMs=1,time=41,node=10,sequence=12`,
  uuid: "inspect?id=urn:uuid:017f22e2-79b0-7cc3-98c4-dc0c0c07398f",
  typeid: `inspect?id=${"long".repeat(15)}_01fwhe4ydgfk1shh6w1g60eecf`,
  note: "inspect?id=065e5a96-172c-771e-8000-bbac546447e1",
  generate: "generate?format=typeid&count=5",
  design: "design?node=24&moved=node&tickMs=10",
  choose: "choose?order=gapless&url=yes",
};

/** Runs in the page. */
function findCutOff() {
  const boxes = document.querySelectorAll("html, section, textarea, pre, dd, td, label");
  const cut = [...boxes].filter(
    (box) => box.scrollWidth > box.clientWidth || (box.matches("textarea, pre") && box.scrollHeight > box.clientHeight),
  );
  return cut.map((box) => box.outerHTML.slice(0, 80));
}

describeInBrowser("the page", (visit) => {
  test("every view keeps its work through the menu, a reload and the back button", async () => {
    const { page, shows } = await visit(FILE);
    const open = (name) => page.getByRole("navigation").getByRole("link", { name }).click();
    const views = Object.entries(WORK);
    for (const [name, [work]] of views) {
      await open(name);
      await work(page);
    }
    await page.reload();
    for (const [name, [, text]] of views) {
      await open(name);
      await shows(text);
    }
    for (const [, [, text]] of views.toReversed()) {
      await shows(text);
      await page.goBack();
    }
  });

  test("a link at the foot of a small screen leads to the top of its view, and the keyboard goes on from there", async () => {
    const { page, shows } = await visit(`${FILE}#inspect?id=${ID}`, { viewport: { width: 320, height: 480 } });
    await page.getByRole("link", { name: "baidu" }).press("Enter");
    await shows("baidu layout");
    expect(await page.evaluate("scrollY")).toBe(0);
    await page.keyboard.press("Tab");
    expect(await page.evaluate("document.activeElement.value")).toBe(ID);
  });

  test.each([
    ["light", 1000, "rgb(245, 247, 250)"],
    ["dark", 320, "rgb(16, 20, 27)"],
  ])("in %s, at %i pixels, nothing is cut off", async (colorScheme, width, background) => {
    const { url } = await serve();
    for (const [name, hash] of Object.entries(SCREENS)) {
      const { page } = await visit(`${url}/#${hash}`, { colorScheme, viewport: { width, height: 700 } });
      await page.locator("main :is(section, figure)").first().waitFor();
      expect(await page.evaluate(findCutOff), name).toEqual([]);
      expect(await page.evaluate("getComputedStyle(document.documentElement).backgroundColor")).toBe(background);
      const folder = process.env.SCREENSHOTS;
      if (folder) await page.screenshot({ path: `${folder}/${name}-${colorScheme}.png`, fullPage: true });
    }
  });
});
