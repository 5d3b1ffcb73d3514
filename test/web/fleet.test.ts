import { expect, test } from "vitest";
import { openGenerator } from "../../src/index.ts";
import { memoryStore } from "../../src/stores/memory.ts";
import { serve, TOKEN } from "../server/support.ts";
import { describeInBrowser, FILE, MARKUP } from "./browser.ts";

async function busyStore() {
  const store = memoryStore();
  for (const reserveMs of [300_000, 200_000, 90_000]) await openGenerator({ store, reserveMs });
  await (await openGenerator({ store, node: 40 })).close();
  const { key, value } = (await store.list("default/node/"))[0];
  await store.swap(key, value, JSON.stringify({ ...JSON.parse(value), owner: { host: MARKUP, pid: 7 } }));
  return store;
}

describeInBrowser("the Fleet view", (visit) => {
  test("is not offered from a file", async () => {
    const { page } = await visit(`${FILE}#fleet`);
    expect(await page.getByRole("navigation").innerText()).toBe("Inspect\nGenerate\nDesign\nChoose");
  });

  test("asks for the token, draws the grants with host names as text, and says when the server has gone", async () => {
    const server = await serve({ store: await busyStore(), tokens: [TOKEN], node: 50, reserveMs: 30_000 });
    const { page, shows } = await visit(`${server.url}/#fleet`);
    for (const token of ["not-the-token", TOKEN]) {
      await page.getByLabel("Token").fill(token);
      await page.keyboard.press("Enter");
      await shows(token === TOKEN ? "996 of 1,000" : "That is not the token");
    }
    await shows(MARKUP);
    const ends = await page
      .locator(".held")
      .evaluateAll((bars) => bars.map((bar) => bar.getBoundingClientRect().right));
    expect([new Set(ends).size, await page.locator("img").count()]).toEqual([4, 0]);
    expect(page.url()).not.toContain(TOKEN);
    await server.close();
    await shows("does not answer");
  });

  test("shows the term, and each bar until it has ended", async () => {
    const server = await serve();
    const { page, shows } = await visit(`${server.url}/`);
    const [past, future] = ["2020-06-01T00:00:00.000Z", "2080-06-01T00:00:00.000Z"];
    const term = { id: "a", number: 3, since: past };
    const json = { ...(await server.call("/v1/nodes")).json, term, floor: future, spareFloor: past };
    await page.route("**/v1/nodes", (route) => route.fulfill({ json }));
    await page.getByRole("link", { name: "Fleet" }).click();
    await shows(/Term\s+3, since 2020-06-01\S+\s+Leases barred until\s+2080-06-01/);
    expect(await page.innerText("main")).not.toContain("Short grants barred");
  });

  test("shows that it is loading, and that there is nothing yet", async () => {
    const server = await serve();
    const { page, shows } = await visit(`${server.url}/`);
    const json = { ...(await server.call("/v1/nodes")).json, nodes: [] };
    await page.route("**/v1/nodes", (route) => shows("Loading").then(() => route.fulfill({ json })));
    await page.getByRole("link", { name: "Fleet" }).click();
    await shows("No node has been claimed");
  });
});
