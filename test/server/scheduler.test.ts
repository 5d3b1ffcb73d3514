import { setImmediate as nextRound } from "node:timers/promises";
import { beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { Budget } from "../../src/server/budget.ts";
import { MAX_BUFFERED_BYTES } from "../../src/server/limits.ts";
import { Scheduler } from "../../src/server/scheduler.ts";

/** Work that is never done. */
const never = () => new Promise(() => {});

let time: { nowMs: number };
let scheduler: Scheduler;

beforeEach(() => {
  const own = { nowMs: 0 };
  const clock = vi.spyOn(performance, "now").mockImplementation(() => own.nowMs);
  onTestFinished(() => clock.mockRestore());
  time = own;
  scheduler = new Scheduler();
});

/** A connection that always has more to do, 1 ms at a time, until the test ends. */
function busyConnection() {
  const connection = { busyMs: 0, open: true };
  onTestFinished(() => {
    connection.open = false;
  });
  const turn = () => {
    time.nowMs++;
    if (++connection.busyMs < 10_000 && connection.open) scheduler.queueTurn(turn);
  };
  scheduler.queueTurn(turn);
  return connection;
}

describe("the thread", () => {
  test("goes back to the event loop within milliseconds, however much is queued", async () => {
    busyConnection();
    await nextRound();
    expect(time.nowMs).toBeLessThan(10);
  });

  test("is shared between connections that keep arriving and those that are in", async () => {
    const connection = busyConnection();
    while (time.nowMs < 1000) {
      scheduler.accepted();
      time.nowMs += 0.25;
      await nextRound();
    }
    expect(connection.busyMs).toBeGreaterThan(200);
    expect(connection.busyMs).toBeLessThan(800);
  });

  test("gives a connection its turn without making all the batches that came first", async () => {
    const make = () => (time.nowMs += 5);
    const batches = Array.from({ length: 100 }, () => scheduler.queueBatch(10_000, false, make));
    const turnMs = await new Promise((resolve) => scheduler.queueTurn(() => resolve(time.nowMs)));
    expect(turnMs).toBeLessThan(20);
    await Promise.all(batches);
  });

  test("makes a batch while a connection stays busy", async () => {
    busyConnection();
    expect(await scheduler.queueBatch(10_000, false, () => time.nowMs)).toBeLessThan(20);
  });
});

describe("a turn that is offered", () => {
  test("is taken at once if it is the round's first, and otherwise in the round", async () => {
    const [first, second] = [vi.fn(), vi.fn()];
    scheduler.offerTurn(first);
    scheduler.offerTurn(second);
    expect(first).toHaveBeenCalledOnce();
    expect(second).not.toHaveBeenCalled();
    await nextRound();
    expect(second).toHaveBeenCalledOnce();
  });

  test.each([
    ["another turn is queued", () => scheduler.queueTurn(() => {})],
    ["connections are arriving", () => scheduler.accepted()],
    ["there is a pause", () => void scheduler.pauseFor(never())],
  ])("waits if %s", (_, cause) => {
    const turn = vi.fn();
    cause();
    scheduler.offerTurn(turn);
    expect(turn).not.toHaveBeenCalled();
  });
});

describe("batches past the limit", () => {
  const fill = (pipelined) => {
    for (let n = 0; n < 100; n++) scheduler.queueBatch(10_000, pipelined, never).catch(() => {});
  };

  test("one is refused, and never made", async () => {
    fill(false);
    const make = vi.fn();
    await expect(scheduler.queueBatch(10_000, false, make)).rejects.toMatchObject({ code: "OVERLOADED" });
    await nextRound();
    expect(make).not.toHaveBeenCalled();
  });

  test("callers that pipeline leave room for one that waits for each reply", async () => {
    fill(true);
    expect(await scheduler.queueBatch(10_000, false, () => "made")).toBe("made");
  });

  test("one that fails gives its share back", async () => {
    await expect(scheduler.queueBatch(1_000_000, false, () => JSON.parse(""))).rejects.toThrow(SyntaxError);
    expect(await scheduler.queueBatch(1_000_000, false, () => "made")).toBe("made");
  });
});

test("past the limit on bytes, the caller that has gone longest without taking any is cut, and no other", () => {
  const budget = new Budget();
  const [reader, idler, newcomer] = Array.from({ length: 3 }, () => ({ cut: vi.fn() }));
  budget.hold(reader, MAX_BUFFERED_BYTES - 100);
  budget.hold(idler, 50);
  budget.hold(reader, MAX_BUFFERED_BYTES - 101);
  budget.hold(idler, 100);
  budget.hold(newcomer, 1);
  expect(idler.cut).not.toHaveBeenCalled();
  budget.hold(newcomer, 2);
  expect([reader, idler, newcomer].filter(({ cut }) => cut.mock.calls.length > 0)).toEqual([idler]);
});
