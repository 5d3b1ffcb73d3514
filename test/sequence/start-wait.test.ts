// Counters in the 3 s for which a new namespace, or a server that has started again, grants nothing.
import { afterEach, describe, expect, test, vi } from "vitest";
import { nodes } from "../../src/admin/index.ts";
import { refusal } from "../support/errors.ts";
import { fleet } from "../support/fleet.ts";
import { open } from "../support/sequences.ts";
import { pass } from "../support/time.ts";

afterEach(() => void vi.useRealTimers());

const HALTED = refusal("STORE_FORGOT", /graupel resume/);

function setUp() {
  const { link, shared, backUp } = fleet({}, { start: "first" });
  const restart = () => {
    shared.term = { ...shared.term, start: "second" };
  };
  return { store: link().store, backUp, restart };
}

/** What a call has come to after this much time: its value, its error, or "waiting". */
function watch(call) {
  let outcome = "waiting";
  const note = (result) => {
    outcome = result;
  };
  call.then(note, note);
  return (ms) => pass(ms).then(() => outcome);
}

describe.each([
  ["a sequence", (sequence) => sequence],
  ["a scope", (sequence) => sequence.scope("a")],
])("%s", (_, counterOf) => {
  const draw = (sequence) => watch(counterOf(sequence).next());

  test("of a new namespace opens at once, and gives its first value after 3 s", async () => {
    const orders = await open(setUp().store, { strict: true, neverUsed: false });
    const after = draw(orders);
    expect(await after(2999)).toBe("waiting");
    expect(await after(10)).toBe(1n);
  });

  test("only waits after a plain restart: it skips nothing, and reports no failure", async () => {
    const { store, restart } = setUp();
    const orders = await open(store, { strict: true });
    expect(await draw(orders)(1)).toBe(1n);
    restart();
    const after = draw(orders);
    expect(await after(2999)).toBe("waiting");
    expect(await after(10)).toBe(2n);
    expect(orders.events).toEqual([]);
    expect(await nodes({ store })).toMatchObject({ halted: false, backfill: { first: 1008 } });
  });

  test("still hands out the values that it holds", async () => {
    const { store, restart } = setUp();
    const orders = await open(store);
    await draw(orders)(1);
    restart();
    expect(await watch(orders.scope("other").next())(1)).toBe("waiting");
    expect(counterOf(orders).tryNext()).toBe(2n);
    await pass(3010);
  });

  test("with one try is told how long the wait is", async () => {
    const { store, restart } = setUp();
    const orders = await open(store, { strict: true, timeoutMs: 0 });
    restart();
    expect(await draw(orders)(1)).toMatchObject({ code: "STORE_UNAVAILABLE", retryAfterMs: 3000 });
  });

  test("whose disk went back is halted by the client that knows, before a newcomer gets a value", async () => {
    const { store, restart, backUp } = setUp();
    const orders = await open(store, { strict: true });
    const restore = backUp();
    await draw(orders)(1);
    restore();
    restart();
    const newcomerAfter = draw(await open(store));
    expect(await newcomerAfter(2500)).toBe("waiting");
    expect(await draw(orders)(1)).toEqual(HALTED);
    expect(await newcomerAfter(1000)).toEqual(HALTED);
  });

  test("whose disk went back is halted by that client too when it asks for another scope", async () => {
    const { store, restart, backUp } = setUp();
    const orders = await open(store, { strict: true });
    const restore = backUp();
    await draw(orders)(1);
    restore();
    restart();
    expect(await watch(orders.scope("other").next())(1100)).toEqual(HALTED);
  });
});
