// A server that has started again is often slow, and a holder whom it forgot needs several calls to take over.
import { afterEach, describe, expect, test, vi } from "vitest";
import { openSequence } from "../../src/sequence/index.ts";
import { after } from "../support/fake-store.ts";
import { STORES, setUp } from "../support/namespace.ts";
import { pass } from "../support/time.ts";

afterEach(() => void vi.useRealTimers());

describe.each(STORES.slice(0, 2))("a server that %s", (_, server) => {
  const running = () => setUp({}, { ...server, start: "a" });

  /** What a newcomer draws after a snapshot has come back, where the forgotten client had drawn 1 and is now idle. */
  async function firstDrawAfterSnapshot(slowDown, timeoutMs = 30_000) {
    const { link, open, restore, shared } = await running();
    const [forgotten, newcomer] = [link(), link()];
    forgotten.store.timeoutMs = newcomer.store.timeoutMs = timeoutMs;
    await open({}, forgotten);
    await (await openSequence({ store: forgotten.store, name: "orders", strict: true })).next();
    await pass(1000);
    restore();
    shared.term.start = "b";
    slowDown(forgotten.faults, newcomer.faults);
    const drawn = openSequence({
      store: newcomer.store,
      name: "orders",
      strict: true,
      waitForStore: true,
      onEvent() {},
    })
      .then((orders) => orders.next())
      .catch(({ code }) => code);
    await pass(120_000);
    return drawn;
  }

  test.each([450, 800])("repeats no value when each call takes %i ms", async (ms) => {
    const drawn = firstDrawAfterSnapshot((forgotten, newcomer) => {
      forgotten.all = after(ms);
      newcomer.all = after(ms / 4);
    });
    expect(await drawn).toBe("STORE_FORGOT");
  });

  test.each([
    ["1.3 s over each write", () => after(1300)],
    ["4 s over each write", () => after(4000)],
    ["1.3 s over each write, and makes one at a time", () => writesInTurn(1300)],
  ])("repeats no value when its disk takes %s", async (_, disk) => {
    const drawn = firstDrawAfterSnapshot((forgotten, newcomer) => {
      forgotten.swap = newcomer.swap = disk();
    });
    expect(await drawn).toBe("STORE_FORGOT");
  });

  test("repeats no value when its disk stalls only once the wait has begun", async () => {
    const drawn = firstDrawAfterSnapshot((forgotten, newcomer) => {
      const thawed = new Promise((resolve) => setTimeout(resolve, 5000));
      const stall = (send) => thawed.then(send);
      // By then the holder's renewal has been refused, which needs no disk.
      forgotten.swap = (send) => {
        forgotten.swap = newcomer.swap = stall;
        return send();
      };
    });
    expect(await drawn).toBe("STORE_FORGOT");
  });

  test("repeats no value when the write that begins the wait lands after its writer gave up", async () => {
    const drawn = firstDrawAfterSnapshot((forgotten, newcomer) => {
      const thawed = new Promise((resolve) => setTimeout(resolve, 7000));
      forgotten.swap = newcomer.swap = (send) => thawed.then(send);
      forgotten.all = after(90);
    }, 3000);
    expect(await drawn).toBe("STORE_FORGOT");
  });

  test.each([
    [100, 3000],
    [101, 6000],
    [800, 12_000],
    [2500, 15_000],
  ])("that takes %i ms over a call waits %i ms after a plain restart", async (ms, waitMs) => {
    const { link, open, shared, meta } = await running();
    shared.term.start = "b";
    const over = link();
    over.faults.term = after(ms);
    const opening = open({ onDemand: true }, over);
    await pass(20_000);
    await opening;
    const { sinceMs, untilMs } = meta().startWait;
    expect(untilMs - sinceMs).toBe(waitMs);
  });

  test("is not made to wait again by a slow call that comes after its wait", async () => {
    const { link, open, start, shared } = await running();
    shared.term.start = "b";
    await start();
    const over = link();
    over.faults.term = after(2000);
    const opening = open({ onDemand: true }, over);
    await pass(2000);
    await opening;
    expect((await start()).waitedMs).toBe(0);
  });

  test("from a snapshot, gives a newcomer an ID 3 s after the takeover", async () => {
    const { open, restore, start, shared, meta } = await running();
    await open();
    restore();
    shared.term.start = "b";
    const { first } = await start();
    expect(first.time.getTime() - meta().term.sinceMs).toBeLessThan(4100);
  });
});

/** A disk that makes one write after another. */
function writesInTurn(ms) {
  let last = Promise.resolve();
  return (send) => {
    last = last.then(() => after(ms)(send));
    return last;
  };
}
