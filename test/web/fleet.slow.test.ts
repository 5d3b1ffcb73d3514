// The Fleet view in Chromium, on a server in this process whose clock stands still until a test moves it.
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { fence, init, nodes, reserveNode, resume } from "../../src/admin/index.ts";
import { openGenerator } from "../../src/index.ts";
import { memoryStore } from "../../src/stores/memory.ts";
import { serve, TOKEN } from "../support/serve.ts";
import { EVENTUALLY } from "../support/time.ts";
import { describeInBrowser, FILE, MARKUP } from "./browser.ts";
import { readFleet } from "./fleet-support.ts";

const T = Date.parse("2026-03-01T12:00:00Z");
const [SECOND, MINUTE] = [1000, 60_000];

/** A store, and ways to leave in it what generators do. */
async function namespace() {
  vi.useFakeTimers({ now: T, toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  const store = memoryStore();
  await init({ store });
  const keyOf = (node) => `default/node/${node}`;
  const write = async (node, value) => store.swap(keyOf(node), await store.get(keyOf(node)), value);

  /** Leaves the record that `use` ends with, by a generator that began `agoMs` before T, and is never heard of again. */
  async function leave(node, host, { agoMs = 0, ...options } = {}, use = () => {}) {
    vi.setSystemTime(T - agoMs);
    const own = memoryStore();
    const ids = await openGenerator({ store: own, node, reserveMs: 300_000, ...options });
    await use(ids);
    const record = JSON.parse(await own.get(keyOf(node)));
    await ids.close();
    vi.setSystemTime(T);
    await write(node, JSON.stringify({ ...record, owner: { host, pid: 4000 + node } }));
  }
  return { store, write, leave };
}

/** A node of every kind but a fenced one. */
async function mixedFleet() {
  const { store, write, leave } = await namespace();
  await leave(0, "web-1", { agoMs: 30 * SECOND });
  await leave(1, "web-2", { agoMs: 2 * MINUTE });
  await leave(2, "web-3", { agoMs: 6 * MINUTE });
  await leave(3, "worker-1", { agoMs: 5.5 * MINUTE, maxLagMs: 10 * MINUTE });
  await leave(4, "cron-1", { agoMs: 90 * SECOND }, (ids) => {
    vi.setSystemTime(T - 20 * SECOND);
    return ids.close();
  });
  await write(5, "{");
  await reserveNode({ store, name: "billing", node: 900 });
  await leave(1000, "lambda-7", { agoMs: 10 * SECOND, onDemand: true, reserveMs: undefined }, (ids) => ids.nextAsync());
  return { store, write, leave };
}

describeInBrowser("the Fleet view", (visit) => {
  /** `refresh` lets five seconds pass in the page, and waits until it has dealt with the answer. */
  async function watch(store, { hash = "", ...options } = {}) {
    const server = await serve();
    const { page, shows } = await visit(`${server.url}/`, options);
    await page.clock.install();
    // The server would keep each report for a second, and add a node of its own.
    const source = { answer: async (route) => route.fulfill({ json: await nodes({ store }) }) };
    await page.route("**/v1/nodes", (route) => source.answer(route));
    await page.goto(`${server.url}/#fleet${hash}`);
    await shows("Live");
    return { page, shows, source, refresh: () => page.clock.fastForward(5000), ...readFleet(page) };
  }

  test("is not offered from a file", async () => {
    const { page } = await visit(`${FILE}#fleet`);
    expect(await page.getByRole("navigation").innerText()).toBe("Inspect\nGenerate\nDesign\nChoose");
  });

  test("asks for the token, and keeps what is typed while time passes", async () => {
    const server = await serve({ tokens: [TOKEN] });
    const { page, shows } = await visit(`${server.url}/`);
    await page.clock.install();
    await page.getByRole("link", { name: "Fleet" }).click();
    await shows("This server needs its token.");
    await page.getByLabel("Token").fill("not-the-token");
    await page.keyboard.press("Enter");
    await shows("That is not the token");
    await page.keyboard.type(TOKEN.slice(0, 5));
    await page.clock.runFor(20_000);
    await page.keyboard.type(`${TOKEN.slice(5)}\n`);
    await shows(/Free\s+999/);
    expect(await page.getByLabel("Token").count()).toBe(0);
    expect(page.url()).not.toContain(TOKEN);
  });

  test("shows that it is loading, and that there is nothing yet", async () => {
    const server = await serve();
    const { page, shows } = await visit(`${server.url}/`);
    const json = { ...(await server.call("/v1/nodes")).json, nodes: [] };
    await page.route("**/v1/nodes", (route) => shows("Loading").then(() => route.fulfill({ json })));
    await page.getByRole("link", { name: "Fleet" }).click();
    await shows("No node has been claimed");
  });

  test("tells each kind of node in words, and by a pattern of its own", async () => {
    const { page, shows, rowShows } = await watch((await mixedFleet()).store);
    await shows(/lease\s+999\s+Held\s+3\s+Free\s+996\s+Spare.*\s+1000–1007\s+Reserved\s+900 for billing/);
    await rowShows(0, "0 web-1, pid 4000 held 4.5 min left, last heard from 30 s ago");
    await rowShows(2, "2 web-3, pid 4002 expired 60 s ago");
    await rowShows(3, "3 worker-1, pid 4003 expired 30 s ago, may lag by 10 min");
    await rowShows(4, "4 cron-1, pid 4004 closed 20 s ago");
    expect(await page.getByTitle("2026-03-01T11:59:40.000Z").innerText()).toBe("20 s ago");
    await rowShows(5, "5 default/node/5 damaged STORE_DAMAGED");
    await rowShows(900, "900 for billing reserved until released");
    await rowShows(1000, /1000 ?spare lambda-7, pid 5000 short grant 10 s ago, on demand/);
    const terms = await page.locator(".legend dt").allInnerTexts();
    expect(terms.join()).toBe("Held 2,Expired, may lag 1,Expired 1,Closed 1,Short grant 1,Reserved 1,Damaged 1");
    const patterns = await page
      .locator(".legend .mark")
      .evaluateAll((marks) => marks.map((mark) => getComputedStyle(mark).background.replace(/rgb\(.*?\)/g, "ink")));
    expect(new Set(patterns).size).toBe(terms.length);
  });

  test("draws a lease from its claim, on a scale that no reserved node or wrong clock stretches", async () => {
    const { store, leave } = await mixedFleet();
    await leave(6, "a-year-ahead", { clock: () => T + 365 * 1440 * MINUTE });
    await leave(7, "long-gone", { agoMs: 60 * MINUTE });
    const { shows, markOf } = await watch(store);
    await shows(/now\s+in 6 min/);
    expect(await markOf(0, "held")).toEqual([19, 81]);
    expect(await markOf(4, "closed")).toEqual([6, 21]);
    expect(await markOf(7, "expired")).toEqual([0, 3]);
    expect(await markOf(6, "beyond")).toEqual([25, 100]);
    expect(await markOf(900, "beyond")).toEqual([0, 100]);
  });

  test("shows a fence's bar on spare and ordinary nodes, each until it lifts", async () => {
    const { store, leave } = await namespace();
    await leave(0, "web-1");
    await leave(1000, "lambda-7", { onDemand: true, reserveMs: undefined }, (ids) => ids.nextAsync());
    await fence({ store, marginMs: 30 * SECOND });
    const { page, shows, rowShows, markOf, refresh, capture } = await watch(store);
    await shows(
      /operator has fenced the store, so a process that starts now gets no IDs until 2026-03-01T12:00:31.001Z/,
    );
    await shows(/Held\s+0\s+Free\s+0\s+Not free yet\s+1,000/);
    await rowShows(0, "fenced 0 ms ago, free in 5.5 min");
    await rowShows(1000, "fenced 0 ms ago, free in 31 s");
    expect(await markOf(0, "barred")).toEqual([25, 94]);
    await capture("fence");

    vi.setSystemTime(T + MINUTE);
    await refresh();
    await shows("still gets IDs, but shares a spare node until 2026-03-01T12:05:30.001Z (in 4.5 min).");
    vi.setSystemTime(T + 6 * MINUTE);
    await refresh();
    await rowShows(0, "0 freed 30 s ago");
    expect(await page.innerText("main")).not.toMatch(/fenced|Barred|starts now/);
  });

  test("shows a halt with its remedy, until the namespace is resumed", async () => {
    const { store } = await namespace();
    await fence({ store });
    const { page, shows, refresh } = await watch(store);
    await shows(/sequences and backfills are halted\. Run "graupel resume --namespace default --skip N"/);
    await resume({ store, skip: 0 });
    await refresh();
    await expect.poll(() => page.innerText("main"), { timeout: 60_000 }).not.toContain("halted");
  });

  test("names a sequence that is halted by itself, with the command that resumes it", async () => {
    const { store } = await namespace();
    const { shows, source, refresh } = await watch(store);
    const sequences = [{ name: "invoices", halted: "41", awaitsResume: false }];
    source.answer = async (route) => route.fulfill({ json: { ...(await nodes({ store })), sequences } });
    await refresh();
    await shows(/Sequences or backfills are halted.*graupel fence --namespace default --sequence invoices --above N/s);
  });

  test("says first whether IDs are flowing, and if not, why", async () => {
    const { page, refresh } = await watch((await namespace()).store);
    const first = () => page.locator(".fleet > :first-child").innerText();
    expect(await first()).toBe("IDs are flowing from this sidecar.");
    await page.route("**/readyz", (route) => route.fulfill({ status: 503, json: { code: "CLOCK_ROLLBACK" } }));
    await refresh();
    await expect.poll(first, EVENTUALLY).toMatch(/^No IDs are flowing from this sidecar: its clock has stepped back/);
  });

  test("finds a pid, lists every spare node, and shows a reserved range", async () => {
    const { store } = await mixedFleet();
    await reserveNode({ store, name: "europe", node: 512, last: 575 });
    const { page, rowShows } = await watch(store);
    const listed = async () => (await page.locator(".who > b").allInnerTexts()).join();
    await rowShows("512-575", "for europe reserved");
    await page.getByLabel("Node, host or pid").fill("4002");
    expect(await listed()).toBe("2");
    await page.getByLabel("Node, host or pid").clear();
    await page.getByLabel("Show").selectOption("Spare");
    expect(await listed()).toBe("1000,1001,1002,1003,1004,1005,1006,1007");
  });

  test("filters while text is selected", async () => {
    const { page, row } = await watch((await mixedFleet()).store);
    await row(0).selectText();
    await page.getByLabel("Show").selectOption("Closed");
    expect(await page.locator(".who > b").allInnerTexts()).toEqual(["4"]);
  });

  test("keeps a half-typed token through a refresh that gets no answer", async () => {
    const { page, shows, source, refresh } = await watch((await namespace()).store);
    source.answer = (route) => route.fulfill({ status: 401 });
    await refresh();
    await shows("needs its token");
    await page.getByLabel("Token").fill("half");
    source.answer = (route) => route.abort();
    await refresh();
    await shows("does not answer");
    expect(await page.getByLabel("Token").evaluateAll((inputs) => inputs.map(({ value }) => value))).toEqual(["half"]);
  });

  test("goes on asking after the server has refused the token, and recovers", async () => {
    const { page, shows, source, refresh } = await watch((await mixedFleet()).store);
    const { answer } = source;
    source.answer = (route) => route.fulfill({ status: 401 });
    await refresh();
    await shows("needs its token");
    source.answer = answer;
    await refresh();
    await shows("Live");
    expect(await page.getByLabel("Token").count()).toBe(0);
  });

  test("shows names as text, and a long one within a narrow screen", async () => {
    const { store, leave, write } = await namespace();
    await leave(0, MARKUP);
    await leave(1, "x".repeat(253));
    await write("junk", MARKUP);
    const { page, rowShows } = await watch(store, { viewport: { width: 320, height: 700 } });
    await rowShows(0, MARKUP);
    await rowShows("?", "default/node/junk damaged");
    expect(await page.locator("img").count()).toBe(0);
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(320);
  });

  describe("through a refresh", () => {
    const selected = (page) => page.evaluate("getSelection().toString()");

    test("a selected name stays selected, while the rows around it change", async () => {
      const { store, leave } = await namespace();
      await leave(7, "web-7");
      const { page, row, rowShows, shows, refresh } = await watch(store);
      await row(7).locator("bdi").selectText();
      await leave(3, "web-3");
      vi.setSystemTime(T + MINUTE);
      await refresh();
      await rowShows(3, "web-3");
      await rowShows(7, "held 4 min left");
      await shows("Live");
      expect(await selected(page)).toBe("web-7, pid 4007");
    });

    test("selected text that would change pauses the view, which says so, until it is let go", async () => {
      const { store, leave } = await namespace();
      await leave(7, "web-7");
      const { page, row, rowShows, shows, refresh } = await watch(store);
      await row(7).selectText();
      const before = await selected(page);
      vi.setSystemTime(T + 6 * MINUTE);
      await refresh();
      await shows("Paused while text is selected: this is the fleet as of 2026-03-01T12:00:00.000Z.");
      expect(await selected(page)).toBe(before);
      await shows(/Held\s+1\s+Free\s+999/);
      await page.getByRole("heading", { name: "Pool" }).click();
      await rowShows(7, "expired 60 s ago");
      await shows("Live");
    });

    test("the focus and the caret stay in the filter", async () => {
      const { page, rowShows, refresh } = await watch((await mixedFleet()).store);
      await page.getByLabel("Node, host or pid").pressSequentially("wb");
      await page.keyboard.press("ArrowLeft");
      vi.setSystemTime(T + MINUTE);
      await Promise.all([page.waitForResponse("**/v1/nodes"), refresh()]);
      await page.keyboard.type("e");
      await rowShows(0, "held 3.5 min left");
      expect(await page.locator(".grants bdi").allInnerTexts()).toEqual(
        [0, 1, 2].map((n) => `web-${n + 1}, pid 400${n}`),
      );
    });
  });

  test.each([
    ["does not answer", (route) => route.abort(), "The server does not answer."],
    ["cannot reach its store", (route) => route.fulfill({ status: 503, json: { detail: "Down." } }), "Down."],
    ["is hidden by a proxy's error", (route) => route.fulfill({ status: 502, body: "<html>" }), "status 502"],
    ["wants another token", (route) => route.fulfill({ status: 401 }), "needs its token"],
  ])("keeps the last report, and calls it stale, when the server %s", async (_, answer, reason) => {
    const { shows, rowShows, source, refresh } = await watch((await mixedFleet()).store);
    source.answer = answer;
    await refresh();
    await shows(new RegExp(`Stale: this is the fleet as of 2026-03-01T12:00:00.000Z\\. .*${reason}`));
    await rowShows(0, "held");
  });

  test("with a thousand nodes, finds one by kind, number or host, and keeps the reader's place", async () => {
    const { store, leave } = await namespace();
    for (let node = 1; node < 1000; node++) {
      await leave(node, `web-${node}`, { agoMs: node % 333 === 0 ? 6 * MINUTE : (node % 30) * SECOND });
    }
    const { page, shows, row, rowShows, refresh, capture } = await watch(store, { hash: "?show=expired" });
    const listed = async () => (await page.locator(".who > b").allInnerTexts()).join();
    expect(await listed()).toBe("333,666,999");
    await shows("3 of 999 are shown.");
    await page.getByLabel("Show").selectOption("All nodes");
    await page.getByLabel("Node, host or pid").fill("66");
    expect(await listed()).toBe("66");
    await page.getByLabel("Node, host or pid").fill(" WEB-99");
    expect(await listed()).toMatch(/^99,990,.*,999$/);
    expect(page.url()).toContain("#fleet?find=+WEB-99");
    await page.getByLabel("Node, host or pid").clear();
    await capture("thousand", false);

    await row(666).scrollIntoViewIfNeeded();
    const before = await row(666).boundingBox();
    await capture("thousand-scrolled", false);
    await leave(0, "web-0");
    await refresh();
    await rowShows(0, "web-0");
    expect((await row(666).boundingBox()).y).toBeCloseTo(before.y, -1);
  });

  test("lists no more than 1,024 nodes, and says so", async () => {
    const { store, write } = await namespace();
    for (let index = 0; index < 1030; index++) await write(`junk${index}`, "{}");
    const { page, shows } = await watch(store);
    await shows("1,024 of 1,030 are shown. Narrow the list");
    expect(await page.locator(".grants li").count()).toBe(1024);
  });

  test.each([
    ["light", 1000],
    ["dark", 1000],
    ["light", 320],
    ["dark", 320],
  ])("in %s, fits %i pixels", async (colorScheme, width) => {
    const { page, capture } = await watch((await mixedFleet()).store, {
      colorScheme,
      viewport: { width, height: 700 },
    });
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(width);
    await capture(`${colorScheme}-${width}`);
  });
});
