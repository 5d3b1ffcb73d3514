// `graupel resume`, and the halt that it ends.

import { afterEach, describe, expect, test, vi } from "vitest";
import { doctor, fence, init, nodes, resume } from "../../src/admin/index.ts";
import { openSequence } from "../../src/sequence/index.ts";
import { refusal } from "../support/errors.ts";
import { fakeStore, onNextSwap } from "../support/fake-store.ts";
import { fleet } from "../support/fleet.ts";
import { open } from "../support/sequences.ts";
import { site } from "../support/site.ts";

afterEach(() => void vi.useRealTimers());

/** A namespace in which "orders" and its scope "a" have each given 1 to 5. A fence has then halted it. */
async function halted(settings = {}) {
  const it = await site();
  await it.cli("init");
  await using orders = await openSequence({ store: it.store, name: "orders", strict: true, ...settings });
  await Promise.all([orders.nextMany(5), orders.scope("a").nextMany(5)]);
  await it.cli("fence");
  return { ...it, next: (flags = "orders") => it.cli(`next --sequence ${flags}`) };
}

const COUNTERS = ["orders", "orders --scope a", "orders --scope new", "invoices --strict"];

/** One value of each of those. */
async function drawAll(next) {
  const values = [];
  for (const counter of COUNTERS) values.push(Number((await next(counter)).stdout));
  return values;
}

describe("while a namespace is halted", () => {
  test.each(COUNTERS)("next --sequence %s prints nothing, and names the command that ends the halt", async (flags) => {
    const { next, follow } = await halted();
    const refused = await next(flags);
    expect(refused).toMatchObject({ status: 1, stdout: "", stderr: expect.stringMatching(/fenced.*STORE_FORGOT/) });
    await follow(refused.stderr, "resume", 100);
    expect(Number((await next(flags)).stdout)).toBeGreaterThan(100);
  });

  test("nodes and doctor say so, until doctor's remedy is followed", async () => {
    const { cli, follow, report } = await halted();
    expect((await cli("nodes")).stdout).toMatch(/^counters +halted until "graupel resume"$/m);
    expect(await report()).toMatchObject({ halted: true, sequences: [{ name: "orders", awaitsResume: true }] });
    const { stdout } = await cli("doctor");
    expect(stdout).toMatch(/^danger +sequences +.*halted: "orders", new sequences\.$/m);

    await follow(stdout, "resume", 100);
    expect((await cli("doctor")).stdout).toMatch(/^ok +sequences/m);
    expect((await cli("nodes")).stdout).toMatch(/^skipped +100$/m);
    expect(await report()).toMatchObject({ halted: false, sequences: [{ awaitsResume: false, next: "106" }] });
  });

  test("doctor only warns if no sequence waits", async () => {
    const { cli } = await halted({ afterFailover: { skip: 10 } });
    expect((await cli("doctor")).stdout).toMatch(/^warn +sequences +.*halted: new sequences\.$/m);
  });

  test("--after-failover lets one sequence go on, by its own skip", async () => {
    const { next } = await halted();
    expect((await next("orders --after-failover 10")).lines).toEqual(["16"]);
    expect((await next("invoices")).status).toBe(1);
  });
});

describe("resume", () => {
  test("prints where each sequence goes on, and moves every counter, those with no record too", async () => {
    const { cli, next } = await halted();
    expect(await cli("resume --skip 1000")).toMatchObject({
      status: 0,
      lines: ["orders  1006"],
      stderr: expect.stringMatching(/go on, and each skips 1000 values/),
    });
    expect(await drawAll(next)).toEqual([1006, 1006, 1001, 1001]);
    expect(await drawAll(next)).toEqual([1007, 1007, 1002, 1002]);
  });

  test("with 0 moves none", async () => {
    const { cli, next } = await halted();
    expect((await cli("resume --skip 0")).stderr).toMatch(/go on, and none skips/);
    expect(await drawAll(next)).toEqual([6, 6, 1, 1]);
  });

  test("adds its skips up, whether or not a counter was drawn from in between", async () => {
    const { cli, next } = await halted();
    await cli("resume --skip 1000");
    await next();
    expect((await cli("resume --skip 50")).stderr).toMatch(/were not halted, and each skips 50/);
    expect(await drawAll(next)).toEqual([1057, 1056, 1051, 1051]);
  });

  test("makes one write, however many scopes there are", async () => {
    const store = fakeStore();
    const orders = await open(store, { strict: true });
    await Promise.all(["a", "b", "c"].map((scope) => orders.scope(scope).next()));
    await fence({ store });
    store.keyedCalls.length = 0;
    await resume({ store, skip: 10 });
    expect(store.keyedCalls.filter((call) => /^swap|scope/.test(call))).toEqual(["swap default/meta"]);
  });

  test("tells a program what it did, and takes a skip past 2^53", async () => {
    const { store } = await halted();
    expect(await resume({ store, skip: 2n ** 53n + 1n })).toMatchObject({
      wasHalted: true,
      skipped: "9007199254740993",
      sequences: [{ name: "orders", next: "9007199254740999", awaitsResume: false, halted: null }],
    });
    expect(await resume({ store, skip: 1 })).toMatchObject({ wasHalted: false, skipped: "9007199254740994" });
  });

  test("leaves other namespaces alone", async () => {
    const { cli, next } = await halted();
    await cli("init --namespace other");
    await cli("resume --namespace other --skip 7");
    expect((await next()).status).toBe(1);
    expect((await next("orders --namespace other")).lines).toEqual(["8"]);
  });

  test("ends no halt that began after it had looked at the sequences", async () => {
    const store = fakeStore();
    await open(store);
    await fence({ store });
    onNextSwap(store, (send) => fence({ store }).then(send));
    await expect(resume({ store, skip: 10 })).rejects.toEqual(refusal("STORE_UNAVAILABLE", /taken over again/));
    expect(await nodes({ store })).toMatchObject({ halted: true, skipped: "0" });
  });

  test("names the fence for a sequence that a client has halted by itself", async () => {
    const { cli, edit, follow, next } = await halted();
    await edit("default/sequence/orders", { halted: "500" });
    const { lines, stderr } = await cli("resume --skip 1000");
    expect(lines).toEqual(["orders  halted"]);
    expect((await next()).stderr).toMatch(/at least 500/);
    await follow(stderr, "fence", 500);
    expect((await next()).lines).toEqual(["501"]);
  });

  test.each([
    ["", /--skip/],
    [" --skip -1", /--skip must be/],
    [" --skip 1e6", /--skip must be/],
    [" --skip 9223372036854775808", /from 0 to 9223372036854775807/],
  ])("with the flags %j is misuse, and changes nothing", async (flags, message) => {
    const { cli, report } = await halted();
    vi.stubEnv("GRAUPEL_SKIP", "5");
    expect(await cli(`resume${flags}`)).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
    expect(await report()).toMatchObject({ halted: true, skipped: "0" });
  });
});

describe("a skip that would use a sequence up", () => {
  test("is refused with nothing changed, and one that leaves a value is not", async () => {
    const { cli, store, next } = await halted({ max: 100 });
    const before = await store.list("");
    expect(await cli("resume --skip 95")).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/"orders", which ends at 100.*COUNTER_EXHAUSTED/),
    });
    expect(await store.list("")).toEqual(before);
    await cli("resume --skip 94");
    expect((await next()).lines).toEqual(["100"]);
  });

  test("is refused for the sake of one scope, but not of one that is used up already", async () => {
    const { cli, next } = await halted({ max: 100 });
    await cli("resume --skip 0");
    await next("orders --scope a -n 90");
    expect((await cli("resume --skip 10")).stderr).toContain("COUNTER_EXHAUSTED");
    await next("orders --scope a -n 5");
    expect((await cli("resume --skip 10")).status).toBe(0);
  });

  test("is allowed after the fence that the refusal names, and then passes over that sequence", async () => {
    const { cli, follow, next } = await halted({ max: 100 });
    await follow((await cli("resume --skip 1000")).stderr, "fence", 20);
    expect((await cli("resume --skip 1000")).lines).toEqual(["orders  21"]);
    expect(await drawAll(next)).toEqual([21, 21, 21, 1001]);
  });

  test("outside a halt is made by the fence that the refusal names", async () => {
    const { cli, follow, next } = await halted({ max: 100 });
    await cli("resume --skip 0");
    const { stderr } = await cli("resume --skip 1000");
    expect(stderr).toContain("move each sequence by itself");
    await follow(stderr, "fence", 20);
    expect((await next()).lines).toEqual(["21"]);
  });

  test("is refused if the skips together would pass 2^63", async () => {
    const store = fakeStore();
    await init({ store, neverUsed: true });
    await resume({ store, skip: 2n ** 62n });
    await expect(resume({ store, skip: 2n ** 62n })).rejects.toEqual(refusal("COUNTER_EXHAUSTED"));
  });

  test.each([
    ["the namespace's skip", {}],
    ["its own skip", { afterFailover: { skip: 1000 } }],
  ])("by %s, for a sequence that is made later, is undone by the fence that its error names", async (_, options) => {
    const { cli, follow, store } = await halted();
    await cli(`resume --skip ${options.afterFailover ? 0 : 1000}`);
    const seats = await open(store, { name: "seats", strict: true, max: 50, ...options });
    const error = await seats.next().catch((error) => error);
    expect(error).toEqual(refusal("COUNTER_EXHAUSTED"));
    await follow(error.message, "fence", 0);
    expect(await seats.next()).toBe(1n);
  });
});

describe("doctor's line on what a failover would do", () => {
  async function setUp(server) {
    const { store } = fleet({}, server).link();
    vi.useRealTimers();
    const target = { store, namespace: "shop" };
    await init({ ...target, neverUsed: true });
    const finding = async () => (await doctor(target)).findings.find(({ subject }) => subject === "failover");
    return { target, finding, open: (options = {}) => open(store, { namespace: "shop", ...options }) };
  }

  test.each([{ replicated: true }, { volatile: true }])(
    "warns on a server that is %o while a sequence has made no choice",
    async (server) => {
      const { finding, open } = await setUp(server);
      expect((await finding()).level).toBe("ok");
      await open();
      expect(await finding()).toMatchObject({ level: "warn", message: expect.stringMatching(/sequences halt/) });
      await open({ afterFailover: "halt" });
      expect((await finding()).level).toBe("ok");
    },
  );

  test("says the same on a lone server, and does not warn", async () => {
    const { finding, open } = await setUp({});
    await open();
    expect(await finding()).toMatchObject({ level: "ok", message: expect.stringMatching(/sequences halt/) });
  });

  test("names the same init as the warning at the opening, which ends both", async () => {
    const { finding, open, target } = await setUp({ replicated: true });
    const remedy = `"graupel init --namespace shop --replicas 1"`;
    expect((await open()).events[0].message).toContain(remedy);
    expect((await finding()).remedy).toContain(remedy);
    await init({ ...target, replicas: 1 });
    expect((await finding()).level).toBe("ok");
    expect((await open()).events).toEqual([]);
  });
});
