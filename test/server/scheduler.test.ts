import { setImmediate as nextRound } from "node:timers/promises";
import { beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { Budget } from "../../src/server/budget.ts";
import { MAX_BUFFERED_BYTES } from "../../src/server/limits.ts";
import { Listing } from "../../src/server/listing.ts";
import { Scheduler } from "../../src/server/scheduler.ts";

const caller = (pipelining = false) => ({ pipelining, cut: vi.fn() });
/** Work that is never done. */
const never = () => new Promise(() => {});
const LINES = { start: "", before: () => "", after: "\n", end: "\n" };

let time: { nowMs: number };
let scheduler: Scheduler;

beforeEach(() => {
  time = { nowMs: 0 };
  const clock = vi.spyOn(performance, "now").mockImplementation(() => time.nowMs);
  onTestFinished(() => clock.mockRestore());
  scheduler = new Scheduler(new Budget());
});

/** Queues turns that take 1 ms each, and counts those that were taken. */
function queueTurns(count, ownTime = time) {
  const takeTurn = vi.fn(() => ownTime.nowMs++);
  for (let n = 0; n < count; n++) scheduler.queue({ takeTurn });
  return () => takeTurn.mock.calls.length;
}

describe("the thread", () => {
  test("goes back to the event loop after a slice, however much is queued", async () => {
    const taken = queueTurns(10);
    await nextRound();
    expect(taken()).toBe(2);
  });

  test("is shared evenly between connections that keep arriving and those that are in", async () => {
    const taken = queueTurns(1000);
    for (let round = 0; round < 900; round++) {
      scheduler.accepted();
      time.nowMs += 0.25;
      await nextRound();
    }
    expect(taken()).toBe(200);
  });

  test("starts the batch of a caller that waits for each reply ahead of those that were pipelined", async () => {
    const started = [];
    const pipelined = Array.from({ length: 50 }, () => scheduler.run(caller(true), 100, () => started.push("piped")));
    await Promise.all([...pipelined, scheduler.run(caller(), 100, () => started.push("plain"))]);
    expect(started[0]).toBe("plain");
  });
});

describe("batches past the budget", () => {
  /** Fills the budget, and returns the list to which the number of each batch is added when it is refused. */
  function fill(callerOf) {
    const refused = [];
    for (let n = 0; n < 100; n++) scheduler.run(callerOf(), 10_000, never).catch(() => refused.push(n));
    return refused;
  }

  test("one as large as the rest is refused, and never made", async () => {
    fill(caller);
    const make = vi.fn();
    await expect(scheduler.run(caller(), 10_000, make)).rejects.toMatchObject({ code: "OVERLOADED" });
    for (let round = 0; round < 20; round++) await nextRound();
    expect(make).not.toHaveBeenCalled();
  });

  test("a smaller one takes the place of the latest of the largest", async () => {
    const refused = fill(caller);
    expect(await scheduler.run(caller(), 9999, () => "made")).toBe("made");
    expect(refused).toEqual([99]);
  });

  test("one as large takes the place of one whose caller has ever pipelined", async () => {
    const pipeliner = caller(true);
    await scheduler.run(pipeliner, 100, () => {});
    pipeliner.pipelining = false;
    const refused = fill(() => pipeliner);
    expect(await scheduler.run(caller(), 10_000, () => "made")).toBe("made");
    expect(refused).toEqual([99]);
  });

  test("one that is refused after it has started is told to stop", async () => {
    const make = vi.fn(never);
    const large = scheduler.run(caller(), 1_000_000, make).catch(({ code }) => code);
    await nextRound();
    await scheduler.run(caller(), 100, () => {});
    expect(await large).toBe("OVERLOADED");
    expect(make.mock.calls[0][0].signal.aborted).toBe(true);
  });

  test("one that fails gives its share back", async () => {
    await expect(scheduler.run(caller(), 1_000_000, () => JSON.parse(""))).rejects.toThrow(SyntaxError);
    expect(await scheduler.run(caller(), 1_000_000, () => "made")).toBe("made");
  });
});

describe("a long reply", () => {
  const listing = (make) => new Listing({ length: 10_000, 0: "x".repeat(36), make }, LINES);

  test("gets no further than its caller reads", async () => {
    const write = vi.fn();
    scheduler.stream(
      caller(),
      listing(() => "x".repeat(36)),
      { write, end: vi.fn() },
    );
    for (let round = 0; round < 20; round++) await nextRound();
    expect(write).toHaveBeenCalledOnce();
  });

  test("that cannot be finished ends its connection, and not the process", async () => {
    const reader = caller();
    scheduler.stream(
      reader,
      listing(() => JSON.parse("")),
      { write: vi.fn(), end: vi.fn() },
    );
    await nextRound();
    expect(reader.cut).toHaveBeenCalledWith(expect.any(SyntaxError));
  });
});

test("past the limit on bytes, the caller that has gone longest without taking any is cut, and no other", () => {
  const budget = new Budget();
  const [reader, idler, newcomer] = [caller(), caller(), caller()];
  budget.hold(reader, MAX_BUFFERED_BYTES - 100);
  budget.hold(idler, 50);
  budget.hold(reader, MAX_BUFFERED_BYTES - 101);
  budget.hold(idler, 100);
  budget.hold(newcomer, 1);
  expect(idler.cut).not.toHaveBeenCalled();
  budget.hold(newcomer, 2);
  expect([reader, idler, newcomer].filter(({ cut }) => cut.mock.calls.length > 0)).toEqual([idler]);
});
