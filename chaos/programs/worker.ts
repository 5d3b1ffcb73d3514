// One process of the fleet. It mints without rest and writes down all that it gets. Whatever it does not expect,
// an error that is not retryable or a report that the store forgot, ends it with status 1 and so fails the run.
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { GraupelError, type IdGenerator, openGenerator } from "graupel";
import { openSequence } from "graupel/sequence";
import { openStore } from "graupel/stores";
import { openValueLog } from "../value-log.ts";
import { appendToJournal, PATH, readConfig } from "./io.ts";

export interface WorkerConfig {
  readonly url: string;
  readonly reserveMs: number;
  /** Once this file exists the process draws once more of each kind, closes all, and must exit by itself. */
  readonly stopFile: string;
}

type Store = Awaited<ReturnType<typeof openStore>>;

const { url, reserveMs, stopFile } = readConfig<WorkerConfig>();
const TIMEOUT_MS = 300;
const MAX_GENERATOR_LIFE_MS = 4000;
/** Two ticks' worth, so that sequences run out too. */
const MAX_BATCH = 2048;

const upTo = (most: number) => Math.ceil((1 - Math.random()) * most);
let stopping = false;

function onEvent({ type, message }: { type: string; message: string }): void {
  appendToJournal(type);
  if (type !== "store-forgot") return;
  console.error(`False alarm: ${message}`);
  process.exit(1);
}

/** Gives `undefined` for a retryable refusal, after a moment. */
async function attempt<T>(call: () => T | Promise<T>): Promise<T | undefined> {
  try {
    return await call();
  } catch (error) {
    if (!(error instanceof GraupelError && error.retryable)) throw error;
    appendToJournal(error.code);
    await sleep(10);
    return undefined;
  }
}

async function retry<T>(call: () => Promise<T>): Promise<T> {
  for (;;) {
    const result = await attempt(call);
    if (result !== undefined) return result;
  }
}

const DRAWS: readonly ((ids: IdGenerator) => BigUint64Array | Promise<BigUint64Array>)[] = [
  (ids) => BigUint64Array.of(ids.next()),
  (ids) => BigUint64Array.of(BigInt(ids.nextString())),
  (ids) => BigUint64Array.from(ids.nextMany(upTo(64))),
  async (ids) => BigUint64Array.from(await ids.nextManyAsync(upTo(64))),
  (ids) => ids.fill(new BigUint64Array(upTo(MAX_BATCH))),
  (ids) => ids.fill(new BigUint64Array(upTo(MAX_BATCH))),
];

/** Opens one generator after another, so that nodes change hands all the time. */
async function mintIds(store: Store): Promise<void> {
  for (let serial = 1, done = false; !done; serial++) {
    const options = { spread: upTo(4) === 1, coarseClock: upTo(4) === 1 };
    const ids = await retry(() => openGenerator({ store, reserveMs, timeoutMs: TIMEOUT_MS, onEvent, ...options }));
    const log = openValueLog(`${PATH}-generator${serial}.ids`);
    for (
      const endMs = performance.now() + upTo(MAX_GENERATOR_LIFE_MS);
      !done && performance.now() < endMs;
      await sleep(1)
    ) {
      const last = stopping;
      const values = await attempt(() => DRAWS[upTo(DRAWS.length) - 1]?.(ids));
      if (values === undefined) continue;
      log.append(values);
      done = last;
    }
    log.close();
    await ids.close();
    await sleep(upTo(200));
  }
}

/** Closes and opens again now and then, which hands back the tail of a block. */
async function drawBlocks(store: Store): Promise<void> {
  const log = openValueLog(`${PATH}.block`);
  for (let done = false; !done; ) {
    const sequence = await retry(() => openSequence({ store, name: "block", timeoutMs: TIMEOUT_MS, onEvent }));
    for (let draws = upTo(100); !done && draws > 0; draws--) {
      const last = stopping;
      log.append(BigUint64Array.from(await retry(() => sequence.nextMany(upTo(200)))));
      done = last;
      await sleep(upTo(40));
    }
    await sequence.close();
  }
}

async function drawStrictly(store: Store): Promise<void> {
  const [values, calls] = [openValueLog(`${PATH}.strict`), openValueLog(`${PATH}.calls`)];
  const options = { store, name: "strict", strict: true, timeoutMs: TIMEOUT_MS, onEvent };
  const sequence = await retry(() => openSequence(options));
  const call = async () => {
    const began = process.hrtime.bigint();
    const value = await sequence.next();
    calls.append(BigUint64Array.of(value, began, process.hrtime.bigint()));
    values.append(BigUint64Array.of(value));
    return value;
  };
  const caller = async () => {
    for (let last = false; !last; await sleep(upTo(200))) {
      last = stopping;
      await retry(call);
    }
  };
  await Promise.all([caller(), caller(), caller()]);
  await sequence.close();
}

async function main(): Promise<void> {
  // A file and not a signal, which a process that is still starting would die of.
  setInterval(() => {
    stopping = existsSync(stopFile);
  }, 50).unref();
  const store = await openStore(url);
  await Promise.all([mintIds(store), drawBlocks(store), drawStrictly(store)]);
  await store.close();
  appendToJournal("finished");
}

void main();
