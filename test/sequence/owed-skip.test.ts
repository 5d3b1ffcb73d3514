// A takeover with no `cause`, as version 0.2 recorded them, halts nothing: each counter skips when it is next written.
import { afterEach, describe, expect, test, vi } from "vitest";
import { init, nodes } from "../../src/admin/index.ts";
import { refusal } from "../support/errors.ts";
import { fleet, tickOf } from "../support/fleet.ts";
import { fence, open, resume } from "../support/sequences.ts";

afterEach(() => void vi.useRealTimers());

/** The sequence and its scope "a" have each given the value 1 before such a takeover. */
async function setUp(options = {}) {
  const it = fleet({}, {});
  vi.useRealTimers();
  const { store } = it.link();
  await init({ store, neverUsed: true });
  const before = await open(store, { strict: true, ...options });
  await Promise.all([before.next(), before.scope("a").next()]);
  const { term, ...meta } = it.meta();
  const takeover = { id: "old", latestTick: tickOf(Date.now()) };
  it.overwrite("default/meta", JSON.stringify({ ...meta, term: { ...term, number: 2, takeover } }));
  return { ...it, store };
}

describe.each([
  ["a sequence", (sequence) => sequence, 100_000n],
  ["a scope", (sequence) => sequence.scope("a"), 1000n],
])("%s that has not been written since", (_, counterOf, skip) => {
  const draw = async (store) => counterOf(await open(store)).next();

  test("skips once, and nothing is halted", async () => {
    const { store } = await setUp();
    expect(await draw(store)).toBe(2n + skip);
    expect(await draw(store)).toBe(3n + skip);
    expect((await nodes({ store })).halted).toBe(false);
  });

  test("skips what it had chosen", async () => {
    expect(await draw((await setUp({ afterFailover: { skip: 7 } })).store)).toBe(9n);
  });

  test("is still owed that skip after a later takeover, on top of the operator's", async () => {
    const { store, failOver } = await setUp();
    failOver();
    await resume(store, 50);
    expect(await draw(store)).toBe(52n + skip);
    expect(await draw(store)).toBe(53n + skip);
  });

  test("is not owed it again after a later takeover, once it has had it", async () => {
    const { store, failOver } = await setUp();
    await draw(store);
    failOver();
    await resume(store, 0);
    expect(await draw(store)).toBe(3n + skip);
    expect(await draw(store)).toBe(4n + skip);
  });

  test("is owed nothing once it is fenced", async () => {
    const { store } = await setUp();
    await fence(store, 50n);
    expect(await draw(store)).toBe(51n);
  });

  test("halts until a fence if it had chosen to, and no resume stands in for that", async () => {
    const { store } = await setUp({ afterFailover: "halt" });
    await resume(store, 0);
    await expect(draw(store)).rejects.toEqual(refusal("STORE_FORGOT", /graupel fence/));
    await fence(store, 50n);
    expect(await draw(store)).toBe(51n);
  });
});

test.each([undefined, "halt"])(
  "a sequence or a scope that is made afterwards starts at the start (afterFailover: %s)",
  async (afterFailover) => {
    const invoices = await open((await setUp()).store, { name: "invoices", afterFailover });
    expect(await invoices.next()).toBe(1n);
    expect(await invoices.scope("a").next()).toBe(1n);
  },
);
