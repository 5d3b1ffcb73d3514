// One process of the fleet. It loads, waits for its `.go` file, and mints and draws until its `.stop` file appears.
// An error that is not retryable, other than a halt or one that it was told to expect, ends it with status 1, and so
// fails the run.
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { type ErrorCode, type GeneratorOptions, GraupelError, type IdGenerator, openGenerator } from "graupel";
import { type Counter, openSequence, type SequenceOptions } from "graupel/sequence";
import { openStore, type Store } from "graupel/stores";
import { appendToJournal, PATH, readConfig } from "../programs/io.ts";
import { openValueLog } from "../value-log.ts";
import { HolderCheck } from "./holder-check.ts";
import type { Entry } from "./journal.ts";
import { TICK_MS } from "./settings.ts";

export interface WorkerConfig {
  readonly url: string;
  readonly namespace?: string;
  /**
   * `one-generator` is a client with every setting at its default.
   * `with-on-demand` adds to the full load a generator on demand that stays.
   */
  readonly load: "full" | "with-on-demand" | "one-generator";
  readonly mintEveryMs?: number;
  /** It tries again after these too, as a service does that is restarted whenever it fails. */
  readonly expected?: readonly ErrorCode[];
  readonly afterFailover?: SequenceOptions["afterFailover"];
}

const {
  url,
  namespace = "default",
  load,
  afterFailover,
  mintEveryMs = TICK_MS / 3,
  expected = [],
} = readConfig<WorkerConfig>();
/** An opening is many calls, each of which is slow on a busy machine. */
const TIMEOUT_MS = 10_000;
const MAX_VISIT_MS = 2000;
const MAX_DRAW_PAUSE_MS = 1500;
const LOOK_EVERY_MS = 200;

const note = (entry: Entry) => appendToJournal(JSON.stringify(entry));
const upTo = (most: number) => Math.ceil((1 - Math.random()) * most);
const idLog = openValueLog(`${PATH}.ids`);
/** Each tick that a generator used, once, as the lowest ID of that tick and node. */
const tickLog = openValueLog(`${PATH}.ticks`);
let stopping = false;

function isTemporary(error: unknown): error is GraupelError {
  return error instanceof GraupelError && (error.retryable || expected.includes(error.code));
}

/** Gives `undefined` only once the process is stopping. */
async function retry<T>(call: () => Promise<T>): Promise<T | undefined> {
  for (; !stopping; await sleep(100)) {
    try {
      return await call();
    } catch (error) {
      if (!isTemporary(error)) throw error;
      note({ type: "gave-up", message: error.message });
    }
  }
  return undefined;
}

/** The same for a sequence, which may halt until an operator lets it go on. */
async function outlastHalt<T>(call: () => Promise<T>): Promise<T | undefined> {
  for (let first = true; !stopping; first = false, await sleep(upTo(MAX_DRAW_PAUSE_MS))) {
    try {
      return await retry(call);
    } catch (error) {
      if (!(error instanceof GraupelError && error.code === "STORE_FORGOT")) throw error;
      if (first) note({ type: "sequence-halted" });
    }
  }
  return undefined;
}

function noteSwaps(store: Store): void {
  const swap = store.swap.bind(store);
  store.swap = async (...request) => {
    const sentMs = Date.now();
    note({ type: "swap-sent" });
    const swapped = await swap(...request);
    if (swapped) note({ type: "acknowledged", sentMs, answeredMs: Date.now() });
    return swapped;
  };
}

function mintAtOnce(ids: IdGenerator, check: HolderCheck): bigint | undefined {
  try {
    return ids.next();
  } catch (error) {
    if (!isTemporary(error)) throw error;
    check.refused(error.code, Date.now());
    return undefined;
  }
}

async function runGenerator(options: GeneratorOptions, lifeMs: number): Promise<void> {
  const check = new HolderCheck(note);
  const ids = await retry(() =>
    openGenerator({ ...options, namespace, onEvent: (event) => check.saw(event, Date.now()) }),
  );
  if (ids === undefined) return;
  const endMs = performance.now() + lifeMs;
  let lastTick: bigint | undefined;
  for (; !stopping && performance.now() < endMs; await sleep(mintEveryMs)) {
    const id = options.onDemand ? await retry(() => ids.nextAsync()) : mintAtOnce(ids, check);
    if (id === undefined) continue;
    idLog.append(BigUint64Array.of(id));
    const [atMs, status] = [Date.now(), ids.status()];
    check.minted(status, atMs);
    if (lastTick === undefined) note({ type: "first-id", atMs, onDemand: options.onDemand === true });
    const tick = id - BigInt(ids.layout.decode(id).sequence);
    if (tick !== lastTick) tickLog.append(BigUint64Array.of(tick));
    lastTick = tick;
  }
  await ids.close();
}

/** One short-lived generator after another, so that nodes and short grants change hands all the time. */
async function runVisitors(store: Store): Promise<void> {
  while (!stopping) {
    const onDemand = upTo(2) === 1;
    await runGenerator({ store, timeoutMs: TIMEOUT_MS, ...(onDemand && { onDemand }) }, upTo(MAX_VISIT_MS));
    await sleep(upTo(MAX_VISIT_MS / 2));
  }
}

async function runSequence(options: SequenceOptions, scopes: readonly string[] = []): Promise<void> {
  const settings = { ...options, namespace, timeoutMs: TIMEOUT_MS, ...(afterFailover && { afterFailover }) };
  const draw = async (name: string, counter: Counter) => {
    const log = openValueLog(`${PATH}.${name}`);
    for (let first = true; !stopping; first = false) {
      const values = await outlastHalt(() => counter.nextMany(upTo(20)));
      if (values === undefined) return;
      log.append(BigUint64Array.from(values));
      if (first) note({ type: "drew" });
      await sleep(upTo(MAX_DRAW_PAUSE_MS));
    }
  };
  const sequence = await outlastHalt(() => openSequence(settings));
  if (sequence === undefined) return;
  const scoped = scopes.map((scope) => draw(scope, sequence.scope(scope)));
  await Promise.all([draw(options.name, sequence), ...scoped]).finally(() => sequence.close());
}

function watchForStop(): void {
  let lastMs = performance.now();
  setInterval(() => {
    const lateMs = Math.round(performance.now() - lastMs - LOOK_EVERY_MS);
    if (lateMs > LOOK_EVERY_MS) note({ type: "starved", ms: lateMs });
    lastMs = performance.now();
    stopping = existsSync(`${PATH}.stop`);
  }, LOOK_EVERY_MS).unref();
}

async function main(): Promise<void> {
  const store = await openStore(url);
  noteSwaps(store);
  // This loads the driver, which would else hold up the first claim.
  await retry(async () => store.now?.());
  note({ type: "ready" });
  // Files and not signals, which a process that is still starting would die of.
  while (!existsSync(`${PATH}.go`)) await sleep(20);
  watchForStop();
  if (load === "one-generator") await runGenerator({ store }, Number.POSITIVE_INFINITY);
  else {
    await Promise.all([
      runGenerator({ store, timeoutMs: TIMEOUT_MS }, Number.POSITIVE_INFINITY),
      load === "with-on-demand" && runGenerator({ store, onDemand: true }, Number.POSITIVE_INFINITY),
      runVisitors(store),
      runSequence({ store, name: "block", blockSize: 50 }, ["scope0", "scope1"]),
      runSequence({ store, name: "strict", strict: true }),
    ]);
  }
  await store.close();
}

void main();
