import fc from "fast-check";
import { afterEach, describe, expect, test, vi } from "vitest";
import { createStaticGenerator, defineLayout, GraupelError, layouts } from "../../src/index.ts";
import { createTestGenerator, manualClock } from "../../src/testing/index.ts";
import { refusal } from "../support/errors.ts";
import { firstDisorder } from "../support/ids.ts";

const T = 1_700_000_000_000;
const FIRST = 512389598412804096n;
const custom = (fields, tickMs = 1) => defineLayout({ epoch: "2020-01-01", tickMs, fields });
const narrow = custom({ time: 41, node: 1, sequence: 2 });

function setUp(options = {}) {
  const clock = manualClock(T);
  const events = [];
  const onEvent = (event) => events.push(event);
  const ids = createStaticGenerator({ node: 1, clock, spread: false, onEvent, ...options });
  const at = (id) => ids.layout.decode(id).time.getTime() - T;
  return { ids, clock, events, at };
}

afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

describe("a tick", () => {
  test("restarts the sequence", () => {
    const { ids, clock } = setUp();
    expect([ids.next(), ids.next()]).toEqual([FIRST, FIRST + 1n]);
    clock.advance(1);
    expect(ids.next()).toBe(FIRST + 2n ** 22n);
  });

  test("holds 4,096 IDs, and the next is on the following tick", () => {
    const { ids, at, events } = setUp();
    const minted = Array.from({ length: 4097 }, () => ids.next());
    expect([minted[4095], at(minted[4096])]).toEqual([512389598412808191n, 1]);
    expect(events).toMatchObject([{ type: "stalled", stalls: 1 }]);
  });

  test("that is full is slept out, for one tick of real time when the clock is frozen", () => {
    const wait = vi.spyOn(Atomics, "wait");
    const { ids } = setUp();
    expect(firstDisorder(ids.nextMany(10_000))).toBe(-1);
    expect(wait.mock.calls.reduce((ms, call) => ms + call[3], 0)).toBe(2);
    expect(ids.status()).toMatchObject({ minted: 10_000, stalls: 2 });
  });

  test("that is full is slept on only until the clock moves", () => {
    const { ids, clock, at } = setUp({ layout: narrow, maxRollbackMs: 0 });
    const wait = vi.spyOn(Atomics, "wait").mockImplementation(() => clock.advance(1));
    expect(ids.nextMany(5).map(at)).toEqual([0, 0, 0, 0, 1]);
    expect(wait).toHaveBeenCalledOnce();
  });

  test("that is full is just left where a thread may not sleep", () => {
    vi.spyOn(Atomics, "wait").mockImplementation(() => {
      throw new TypeError("Atomics.wait cannot be called in this context");
    });
    const { ids, at } = setUp({ layout: narrow });
    expect(at(ids.nextMany(5)[4])).toBe(1);
  });

  test("is never more than maxRollbackMs ahead of the clock", () => {
    const { ids, clock, at } = setUp({ layout: narrow, maxRollbackMs: 3 });
    expect(at(ids.nextMany(16)[15])).toBe(3);
    expect(() => ids.next()).toThrow(expect.objectContaining({ code: "SEQUENCE_EXHAUSTED", retryable: true }));
    clock.advance(1);
    expect(at(ids.next())).toBe(4);
  });

  test("of over 10 ms is never slept out, and a batch that does not fit takes nothing", () => {
    const wait = vi.spyOn(Atomics, "wait");
    const { ids, clock } = setUp({ layout: custom({ time: 31, node: 1, sequence: 2 }, 1000) });
    clock.advance(250);
    const exhausted = expect.objectContaining({ code: "SEQUENCE_EXHAUSTED", retryAfterMs: 750 });
    expect(() => ids.nextMany(5)).toThrow(exhausted);
    expect(ids.nextMany(4)).toHaveLength(4);
    expect(() => ids.next()).toThrow(exhausted);
    expect(wait).not.toHaveBeenCalled();
  });

  test("with spread starts in the lower half, evens out id % 16, and never wraps", () => {
    let seed = 1;
    vi.spyOn(Math, "random").mockImplementation(() => {
      seed = (seed * 48271) % 2147483647;
      return seed / 2147483647;
    });
    const { ids, clock } = setUp({ spread: true });
    const buckets = Array(16).fill(0);
    for (let n = 0; n < 1600; n++) {
      clock.advance(5);
      const id = ids.next();
      expect(ids.layout.decode(id).sequence).toBeLessThan(2048);
      buckets[Number(id % 16n)]++;
    }
    expect(buckets.filter((count) => count < 60 || count > 140)).toEqual([]);
    expect(firstDisorder(ids.nextMany(20_000))).toBe(-1);
  });
});

describe("a clock that steps back", () => {
  test("by up to maxRollbackMs is ridden out on the last tick, with one warning", () => {
    const { ids, clock, events } = setUp();
    ids.next();
    clock.advance(-1000);
    expect(ids.next()).toBe(FIRST + 1n);
    clock.advance(1);
    expect(ids.next()).toBe(FIRST + 2n);
    expect(events).toMatchObject([{ type: "clock-stepped-back", level: "warn", byMs: 1000, response: "continued" }]);
  });

  test("further is refused with one alarm a step, until it catches up", () => {
    const { ids, clock, events } = setUp();
    ids.next();
    for (const step of [1n, 2n]) {
      clock.advance(-1001);
      for (const call of [() => ids.next(), () => ids.nextString(), () => ids.nextMany(2)]) {
        expect(call).toThrow(expect.objectContaining({ code: "CLOCK_ROLLBACK", retryable: true, retryAfterMs: 1 }));
      }
      clock.advance(1001);
      expect(ids.next()).toBe(FIRST + step);
    }
    expect(events.map(({ level, response }) => [level, response])).toEqual(Array(2).fill(["alarm", "refused"]));
    expect(ids.status().rollbacks).toBe(2);
  });

  test("further takes a generation that has not used that tick, and is refused when none is left", () => {
    const { ids, clock, events, at } = setUp({ layout: custom({ time: 41, generation: 1, node: 1, sequence: 2 }) });
    const mintAt = (ms) => {
      clock.set(T + ms);
      const id = ids.next();
      return [at(id), ids.layout.decode(id).fields.generation];
    };
    expect([0, -5000, 3000, 500].map(mintAt)).toEqual([
      [0, 0],
      [-5000, 1],
      [3000, 1],
      [500, 0],
    ]);
    expect(() => mintAt(-2000)).toThrow(refusal("CLOCK_ROLLBACK"));
    expect(events.map(({ response }) => response)).toEqual(["changed-generation", "changed-generation", "refused"]);
  });

  test("below the grant is refused though generations are left", () => {
    const { ids, clock } = setUp({ layout: custom({ time: 41, generation: 3, node: 1, sequence: 2 }), after: T - 10 });
    ids.next();
    clock.advance(-5000);
    expect(() => ids.next()).toThrow(refusal("CLOCK_ROLLBACK"));
  });
});

describe("the ends of a layout", () => {
  test.each(["default", "tsid"])("%s mints at its last tick, then refuses every call", async (layout) => {
    const { ids, clock, events } = setUp({ layout, node: 1023 });
    clock.set(3776860055551);
    expect(ids.nextMany(4096).at(-1)).toBe(2n ** 63n - 1n);
    expect(() => ids.next()).toThrow(refusal("TIME_OUT_OF_RANGE", /2089/));
    clock.advance(1);
    expect(() => ids.nextMany(2)).toThrow(refusal("TIME_OUT_OF_RANGE"));
    await expect(ids.nextAsync()).rejects.toThrow(refusal("TIME_OUT_OF_RANGE"));
    expect(events).toMatchObject([{ type: "layout-ending", end: "2089-09-06T15:47:35.552Z" }]);
  });

  test("nothing is minted before the epoch, and at it no ID is zero", () => {
    const { ids, clock } = setUp({ node: 0 });
    clock.set("2019-12-31T23:59:59.999Z");
    expect(() => ids.next()).toThrow(refusal("TIME_OUT_OF_RANGE", /before the layout's epoch/));
    clock.advance(1);
    expect(ids.next()).toBe(2n ** 22n);
  });

  test("baidu only decodes", () => {
    expect(() => createStaticGenerator({ layout: "baidu", node: 1 }).next()).toThrow(refusal("TIME_OUT_OF_RANGE"));
  });
});

describe("the forms of an ID", () => {
  const anyLayout = fc
    .record({
      below: fc.shuffledSubarray(["sequence", "a", "b", "generation"], { minLength: 4 }),
      widths: fc.record({ sequence: fc.integer({ min: 1, max: 12 }), a: fc.integer({ min: 1, max: 36 }) }),
    })
    .map(({ below, widths }) => {
      const bits = { b: 2, generation: 1, ...widths };
      return custom({ time: 12, ...Object.fromEntries(below.map((name) => [name, bits[name]])) });
    });

  test("every call gives what plain bigint arithmetic does, on any layout and in any mix", () => {
    vi.spyOn(Atomics, "wait").mockReturnValue("timed-out");
    const call = fc.tuple(fc.constantFrom("next", "nextString", "nextNumber", "nextMany", "fill", "tick"), fc.nat(40));
    fc.assert(
      fc.property(anyLayout, fc.nat(), fc.array(call, { maxLength: 30 }), (layout, seed, calls) => {
        const node = (seed * 1_000_003) % layout.nodeCount;
        const clock = manualClock(Date.parse(layout.epoch) + 1);
        const ids = createStaticGenerator({ layout, node, clock, spread: false });
        let [time, sequence] = [clock(), 0];
        for (const [name, count] of calls) {
          if (name === "tick") {
            clock.set(++time);
            sequence = 0;
          } else if (name !== "nextNumber" || layout.bits <= 53) {
            const batch = { nextMany: () => ids.nextMany(count), fill: () => [...ids.fill(new BigInt64Array(count))] };
            for (const id of batch[name]?.() ?? Array.from({ length: count }, () => ids[name]())) {
              if (sequence === 2 ** layout.fields.sequence) [time, sequence] = [time + 1, 0];
              expect(String(id)).toBe(String(layout.compose({ time, node, sequence: sequence++ })));
            }
          }
        }
      }),
    );
  });

  test("strings carry across every thousand of a tick", () => {
    const { ids } = setUp();
    const strings = Array.from({ length: 4096 }, () => ids.nextString());
    expect(strings).toEqual(strings.map((_, n) => String(FIRST + BigInt(n))));
  });

  test("a number is refused where it would lose digits", () => {
    expect(() => setUp().ids.nextNumber()).toThrow(refusal("INVALID_LAYOUT", /63/));
    expect(setUp({ layout: layouts.safe53 }).ids.nextNumber()).toBe(122163200000 * 4096 + 128);
  });

  test("fill keeps to its view, and leaves no ID behind when it fails", () => {
    const whole = new BigUint64Array(4);
    setUp().ids.fill(whole.subarray(1, 3));
    expect([...whole]).toEqual([0n, FIRST, FIRST + 1n, 0n]);
    const target = new BigInt64Array(9);
    expect(() => setUp({ layout: narrow, maxRollbackMs: 1 }).ids.fill(target)).toThrow(refusal("SEQUENCE_EXHAUSTED"));
    expect([...target]).toEqual(Array(9).fill(0n));
  });
});

describe("the coarse clock", () => {
  test("is read anew for each batch", async () => {
    const { ids, clock, at } = setUp({ coarseClock: true });
    ids.next();
    clock.advance(1);
    expect(at(ids.nextMany(1)[0])).toBe(1);
    ids.next();
    clock.advance(1);
    expect(at((await ids.nextManyAsync(1))[0])).toBe(2);
  });

  test("is read once in 64 IDs, and after a yield", async () => {
    const time = manualClock(T);
    const clock = vi.fn(() => time());
    const { ids, at } = setUp({ clock, coarseClock: true });
    for (let n = 0; n < 641; n++) ids.next();
    expect(clock).toHaveBeenCalledTimes(11);
    time.advance(5);
    expect(at(ids.next())).toBe(0);
    await null;
    expect(at(ids.next())).toBe(5);
  });

  test("never carries a sequence past its end, or a generator past its close", async () => {
    const { ids } = setUp({ layout: narrow, coarseClock: true });
    expect(firstDisorder(Array.from({ length: 50 }, () => ids.next()))).toBe(-1);
    const closing = ids.close();
    expect(() => ids.next()).toThrow(refusal("CLOSED"));
    await closing;
  });
});

describe("the async calls", () => {
  test("never block, and a frozen clock does not hang them", async () => {
    const wait = vi.spyOn(Atomics, "wait");
    const minted = await setUp().ids.nextManyAsync(10_000);
    expect([minted.length, firstDisorder(minted), wait.mock.calls.length]).toEqual([10_000, -1, 0]);
  });

  test("that need not wait set no timer and no listener, with a signal or without", async () => {
    const { ids } = setUp();
    const { signal } = new AbortController();
    const [setTimer, listen] = [vi.spyOn(globalThis, "setTimeout"), vi.spyOn(signal, "addEventListener")];
    const calls = [undefined, {}, { signal }].flatMap((given) => [ids.nextAsync(given), ids.nextManyAsync(2, given)]);
    expect(setTimer).not.toHaveBeenCalled();
    expect(listen).not.toHaveBeenCalled();
    expect((await Promise.all(calls)).flat()).toEqual(Array.from({ length: 9 }, (_, n) => FIRST + BigInt(n)));
  });

  test.each([
    [{ signal: AbortSignal.abort() }, "ABORTED"],
    [{ signal: {} }, "INVALID_ARGUMENT"],
    [{ signl: undefined }, "INVALID_ARGUMENT"],
    [null, "INVALID_ARGUMENT"],
  ])("that need not wait still refuse %o, and take no ID", async (options, code) => {
    const { ids } = setUp();
    ids.next();
    await expect(ids.nextAsync(options)).rejects.toThrow(refusal(code));
    await expect(ids.nextManyAsync(2, options)).rejects.toThrow(refusal(code));
    expect(ids.next()).toBe(FIRST + 1n);
  });

  test("never pass a call that waits, though there is room again", async () => {
    const { ids, clock } = setUp({ layout: narrow });
    ids.nextMany(4);
    const waiting = ids.nextAsync();
    clock.advance(1);
    const calls = [waiting, ids.nextManyAsync(1), ids.nextAsync({})];
    expect(firstDisorder((await Promise.all(calls)).flat())).toBe(-1);
  });

  test("let a single ID through in the middle of a batch", async () => {
    const { ids } = setUp({ layout: narrow });
    const [batch, single] = await Promise.all([ids.nextManyAsync(100), ids.nextAsync()]);
    expect(single > batch[0] && single < batch[12]).toBe(true);
  });

  test("wait out a rollback, or throw it after timeoutMs", async () => {
    vi.useFakeTimers();
    const { ids, clock } = setUp({ timeoutMs: 500 });
    ids.next();
    clock.advance(-5000);
    const first = ids.nextAsync().catch((error) => error.code);
    await vi.advanceTimersByTimeAsync(400);
    const second = ids.nextAsync();
    await vi.advanceTimersByTimeAsync(200);
    clock.advance(5000);
    await vi.advanceTimersByTimeAsync(50);
    expect([await first, await second, vi.getTimerCount()]).toEqual(["CLOCK_ROLLBACK", FIRST + 1n, 0]);
  });

  test("end on abort and on close, and leave no timer", async () => {
    vi.useFakeTimers();
    const { ids } = setUp({ after: T + 5000 });
    const controller = new AbortController();
    const calls = [ids.nextAsync({ signal: controller.signal }), ids.nextManyAsync(2)];
    const codes = Promise.all(calls.map((call) => call.catch((error) => error.code)));
    controller.abort();
    await ids.close();
    expect([await codes, vi.getTimerCount()]).toEqual([["ABORTED", "CLOSED"], 0]);
  });

  test("are refused past 100,000 waiting", async () => {
    vi.useFakeTimers();
    const { ids, clock } = setUp({ after: T + 5000, layout: "mastodon", node: 0 });
    const waiting = Array.from({ length: 100_000 }, () => ids.nextAsync());
    await expect(ids.nextAsync()).rejects.toThrow(refusal("OVERLOADED"));
    clock.advance(6000);
    await vi.advanceTimersByTimeAsync(10);
    expect(firstDisorder(await Promise.all(waiting))).toBe(-1);
  });
});

describe("static generators", () => {
  test("made for each call share their state, even across copies of the package", async () => {
    vi.resetModules();
    const copy = await import("../../src/index.ts");
    expect(copy.createStaticGenerator).not.toBe(createStaticGenerator);
    vi.spyOn(Date, "now").mockReturnValue(T);
    const makers = [createStaticGenerator, copy.createStaticGenerator];
    const minted = [];
    for (let n = 0; n < 100; n++) {
      const ids = makers[n % 2]({ node: 1, layout: n % 3 ? "default" : "tsid", spread: false });
      minted.push(ids.next());
      await ids.close();
    }
    expect(minted).toEqual(minted.map((_, n) => FIRST + BigInt(n)));
    expect(new copy.GraupelError("CLOSED", "")).toBeInstanceOf(GraupelError);
  });

  test("get a fresh start, after a test faked the year, from a clock of their own", () => {
    const now = vi.spyOn(Date, "now").mockReturnValue(Date.parse("2056-01-01"));
    createStaticGenerator({ node: 2 }).next();
    now.mockReturnValue(T);
    expect(() => createStaticGenerator({ node: 2 }).next()).toThrow(refusal("CLOCK_ROLLBACK"));
    expect(createStaticGenerator({ node: 2, clock: () => Date.now(), spread: false }).next()).toBe(FIRST + 4096n);
    expect(createTestGenerator().nextMany(3)).toEqual(createTestGenerator().nextMany(3));
  });

  test.each([FIRST + 9n, String(FIRST), T, new Date(T), "2023-11-14T22:13:20Z"])("start above after: %o", (after) => {
    const { ids, at } = setUp({ after });
    expect(at(ids.next())).toBe(1);
  });

  test.each([1024, -1, 1.5, Number.NaN, undefined, null, "1", 1n])("refuse the node %o", (node) => {
    expect(() => setUp({ node })).toThrow(refusal("INVALID_NODE", /0 to 1023/));
  });

  test.each([
    [{ layout: "twitter", node: { datacenter: 3 } }, "INVALID_NODE", /every node field/],
    [{ layout: "twitter", node: { datacenter: 32, worker: 0 } }, "INVALID_NODE", /0 to 31, not 32/],
    [{ layout: "twitter", node: { datacentre: 3 } }, "INVALID_NODE", /datacentre/],
    [{ layout: "twiter" }, "INVALID_LAYOUT", /twitter/],
    [{ layout: null }, "INVALID_LAYOUT", /null/],
    [{ maxRollback: 5 }, "INVALID_ARGUMENT", /maxRollback"/],
    [{ maxRollbackMs: -1 }, "INVALID_ARGUMENT", /0 to 3600000, not -1/],
    [{ spread: "yes" }, "INVALID_ARGUMENT", /true or false/],
    [{ clock: T }, "INVALID_ARGUMENT", /a function/],
    [{ after: T / 1000 }, "INVALID_ARGUMENT", /after/],
  ])("refuse %o", (options, code, message) => expect(() => setUp(options)).toThrow(refusal(code, message)));

  test.each([Number.NaN, undefined, new Date(T), Number.POSITIVE_INFINITY])("refuse a clock that shows %o", (now) => {
    expect(() => setUp({ clock: () => now }).ids.next()).toThrow(refusal("INVALID_ARGUMENT", /clock/));
  });

  test.each([-1, 1.5, Number.NaN, "3", undefined, 10_000_001])("refuse the count %o", async (count) => {
    expect(() => setUp().ids.nextMany(count)).toThrow(refusal("INVALID_ARGUMENT", /0 to 10000000/));
    await expect(setUp().ids.nextManyAsync(count)).rejects.toThrow(refusal("INVALID_ARGUMENT"));
    expect(() => setUp().ids.fill([count])).toThrow(refusal("INVALID_ARGUMENT", /BigInt64Array/));
  });
});

describe("a listener", () => {
  test("that throws or rejects fails no call", () => {
    for (const onEvent of [() => JSON.parse("{"), () => Promise.reject(new Error("log is down"))]) {
      expect(setUp({ layout: narrow, onEvent }).ids.nextMany(9)).toHaveLength(9);
    }
  });

  test("that mints the last ID of a tick causes no duplicate", () => {
    const minted = [];
    const { ids, clock } = setUp({ layout: narrow, onEvent: () => minted.push(ids.next()) });
    minted.push(...ids.nextMany(3));
    clock.advance(-1);
    minted.push(ids.next());
    expect([minted.length > 4, firstDisorder(minted)]).toEqual([true, -1]);
  });
});

test("an error survives JSON without its cause", () => {
  const error = new GraupelError("GRANT_EXPIRED", "Late.", { cause: { secret: 1n }, retryAfterMs: 5 });
  expect(JSON.parse(JSON.stringify(error))).toEqual({
    name: "GraupelError",
    code: "GRANT_EXPIRED",
    message: "Late.",
    retryable: true,
    retryAfterMs: 5,
  });
});

describe("tryNext", () => {
  const tiny = defineLayout({ epoch: "2020-01-01", fields: { time: 41, node: 1, sequence: 1 } });

  test.each([false, true])(
    "gives the IDs of next(), and nothing where that would block (coarse: %s)",
    (coarseClock) => {
      const clock = manualClock();
      const [ids, twin] = [1, 2].map(() => createStaticGenerator({ layout: tiny, node: 1, clock, coarseClock }));
      expect([ids.tryNext(), ids.tryNext(), ids.tryNext()]).toEqual([twin.next(), twin.next(), undefined]);
      clock.advance(1);
      expect(ids.tryNext()).toBe(twin.next());
      expect(ids.status().minted).toBe(3);
    },
  );

  test("gives nothing for a refusal that is retryable, and throws one that is not", async () => {
    const clock = manualClock();
    const ids = createStaticGenerator({ node: 1, clock });
    ids.next();
    clock.advance(-5000);
    expect(ids.tryNext()).toBeUndefined();
    clock.set("2100-01-01");
    expect(() => ids.tryNext()).toThrow(refusal("TIME_OUT_OF_RANGE"));
    await ids.close();
    expect(() => ids.tryNext()).toThrow(refusal("CLOSED"));
  });
});
