// For scripts that run under `isolate` or `inTurns`.
import { readSync, writeSync } from "node:fs";
import { quantile } from "./suite.ts";

export interface Timing {
  /** Nanoseconds a call: the mean of the middle half of the bursts. */
  readonly ns: number;
  /** The 99.99th percentile of calls timed one by one, the timer's own cost included. */
  readonly slowestNs?: number;
}

export interface Pace {
  readonly calls?: number;
  readonly restMs?: number;
}

const WARM_UP_BURSTS = 100;
const WARM_UP_TICKS = 3000;
const TURNS = 200;
const SINGLE_CALLS = 100_000;
const SPARSE_TURNS = 100;
const SPARSE_CALLS_PER_TURN = 10;

const kept: unknown[] = Array(64).fill(null);

function burst(call: () => unknown, calls: number): number {
  const start = performance.now();
  for (let n = 0; n < calls; n++) kept[n & 63] = call();
  return ((performance.now() - start) * 1e6) / calls;
}

async function awaitedBurst(call: () => unknown, calls: number): Promise<number> {
  const start = performance.now();
  for (let n = 0; n < calls; n++) kept[n & 63] = await call();
  return ((performance.now() - start) * 1e6) / calls;
}

/** Hands the machine to the other subjects, if there are any, until it is this one's turn again. */
function awaitTurn(): void {
  if (process.env.BENCH_TURNS === undefined) return;
  writeSync(1, " ");
  readSync(0, Buffer.alloc(1));
}

/** Not by sleeping: a virtual machine gives a sleeping core away, and the next burst would time its cold caches. */
function rest(ms: number): void {
  for (const endNs = process.hrtime.bigint() + BigInt(ms * 1e6); process.hrtime.bigint() < endNs; );
}

function meanOfMiddleHalf(samples: number[]): number {
  const middle = samples.sort((a, b) => a - b).slice(samples.length / 4, -samples.length / 4);
  return middle.reduce((sum, ns) => sum + ns) / middle.length;
}

/** The order of the work. It yields the size of each burst, and is told how many nanoseconds a call of it took. */
function* schedule({ calls = 2000, restMs = 0 }: Pace): Generator<number, Timing, number> {
  const afterRest = (size: number) => {
    rest(restMs);
    return size;
  };
  for (let n = 0; n < WARM_UP_BURSTS; n++) yield afterRest(calls);
  // What a generator does once a tick needs warming up too.
  for (let n = restMs > 0 ? WARM_UP_TICKS : 0; n > 0; n--) yield afterRest(Math.min(calls, 10));

  const [means, singles]: [number[], number[]] = [[], []];
  for (let turn = 0; turn < TURNS; turn++) {
    awaitTurn();
    yield afterRest(calls);
    means.push(yield afterRest(calls), yield afterRest(calls));
    for (let n = afterRest(Math.min(calls, SINGLE_CALLS / TURNS)); n > 0; n--) singles.push(yield 1);
  }
  return { ns: meanOfMiddleHalf(means), slowestNs: quantile(singles, 0.9999) };
}

/** Times `call` in bursts, keeping every result. `restMs` between bursts holds a generator below its ceiling. */
export function timeCalls(call: () => unknown, pace: Pace = {}): Timing {
  const bursts = schedule(pace);
  let step = bursts.next();
  while (!step.done) step = bursts.next(burst(call, step.value));
  return step.value;
}

/** `timeCalls`, awaiting each result before the next call. */
export async function timeAwaitedCalls(call: () => unknown, pace: Pace = {}): Promise<Timing> {
  const bursts = schedule(pace);
  let step = bursts.next();
  while (!step.done) step = bursts.next(await awaitedBurst(call, step.value));
  return step.value;
}

/** Times a process's first thousand calls, one a millisecond and with no warming up. The timer's own cost is taken off. */
export async function timeSparseCalls(call: () => unknown, awaited: boolean): Promise<Timing> {
  const [singles, empties]: [number[], number[]] = [[], []];
  for (let turn = 0; turn < SPARSE_TURNS; turn++) {
    awaitTurn();
    for (let n = 0; n < SPARSE_CALLS_PER_TURN; n++) {
      rest(1);
      // The first reading after a rest is slower than those that time the call.
      performance.now();
      const start = performance.now();
      empties.push((performance.now() - start) * 1e6);
      singles.push(awaited ? await awaitedBurst(call, 1) : burst(call, 1));
    }
  }
  return { ns: meanOfMiddleHalf(singles) - meanOfMiddleHalf(empties) };
}

/** Hands the script's result to whoever ran it. */
export function answer(result: unknown): void {
  console.log(JSON.stringify(result));
}
