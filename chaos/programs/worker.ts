// One process of the fleet. It mints without rest and writes down all that it gets. Whatever it does not expect,
// an error that is not retryable or a report that the store forgot, ends it with status 1 and so fails the run.
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { GeneratorOptions } from "graupel";
import { openSequence } from "graupel/sequence";
import { openStore } from "graupel/stores";
import { openValueLog } from "../value-log.ts";
import { type ClockLead, watchClockLead } from "./clock-lead.ts";
import { forwardPorts } from "./forward-ports.ts";
import { appendToJournal, PATH, readConfig } from "./io.ts";
import { type Call, openLoggedGenerator } from "./logged-generator.ts";
import { attempt, onEvent, retry } from "./refusals.ts";

export interface WorkerConfig {
  readonly url: string;
  /** Ports of the store, and those that lead there from this host. */
  readonly ports?: Readonly<Record<number, number>> | undefined;
  readonly reserveMs: number;
  /** How many nodes can be leased. */
  readonly nodes: number;
  /** Once this file exists the process draws once more of each kind, closes all, and must exit by itself. */
  readonly stopFile: string;
}

type Store = Awaited<ReturnType<typeof openStore>>;

const { url, ports, reserveMs, nodes, stopFile } = readConfig<WorkerConfig>();
const TIMEOUT_MS = 300;
/** The generators of a process share one connection, and on a busy machine few would open in the shorter time. */
const LONG_TIMEOUT_MS = 3000;
const MAX_GENERATOR_LIFE_MS = 4000;
/** Two ticks' worth, so that sequences run out too. */
const MAX_BATCH = 2048;

const upTo = (most: number) => Math.ceil((1 - Math.random()) * most);
const oneOf = <T>(...choices: T[]) => choices[upTo(choices.length) - 1] as T;
let stopping = false;

const CALLS: readonly Call[] = [
  (ids) => BigUint64Array.of(ids.next()),
  (ids) => BigUint64Array.of(BigInt(ids.nextString())),
  (ids) => BigUint64Array.from(ids.nextMany(upTo(64))),
  async (ids) => BigUint64Array.from(await ids.nextManyAsync(upTo(64))),
  (ids) => ids.fill(new BigUint64Array(upTo(MAX_BATCH))),
  (ids) => ids.fill(new BigUint64Array(upTo(MAX_BATCH))),
];

type Options = Omit<GeneratorOptions, "store">;

/** One that is pinned has no fallback: it waits for its node, and has only its lag once that is taken. */
function pinned(): Options {
  return { reserveMs, node: upTo(nodes) - 1, maxLagMs: oneOf(undefined, 5000, 5000) };
}

function unpinned(): Options {
  const maxRollbackWaitMs = oneOf(undefined, 0, 100);
  return { reserveMs, maxLagMs: oneOf(undefined, undefined, 300, 5000), maxRollbackWaitMs };
}

function onDemand(): Options {
  return { onDemand: true, maxLagMs: oneOf(undefined, 0, 300), maxRollbackWaitMs: oneOf(undefined, 0, 100) };
}

/** Opens one generator after another, so that nodes change hands all the time. It rests between two calls. */
async function mintIds(
  store: Store,
  followLead: () => ClockLead,
  pickOptions: () => Options,
  maxRestMs: number,
): Promise<void> {
  for (let done = false; !done; ) {
    const common = { store, spread: upTo(4) === 1, coarseClock: upTo(4) === 1 };
    const lead = followLead();
    const ids = await retry(() =>
      openLoggedGenerator({ ...common, ...pickOptions(), timeoutMs: oneOf(TIMEOUT_MS, LONG_TIMEOUT_MS) }, lead),
    );
    const endMs = performance.now() + upTo(MAX_GENERATOR_LIFE_MS);
    for (; !done && performance.now() < endMs; await sleep(upTo(maxRestMs))) {
      const last = stopping;
      if (await attempt(() => ids.draw(oneOf(...CALLS)))) done = last;
    }
    await ids.finish();
    lead.stop();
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
  if (ports) forwardPorts(ports);
  const store = await openStore(url);
  // A lease keeps its host's time up to a quarter of its reserve, and a short grant up to more.
  const followLead = watchClockLead(store, reserveMs / 4);
  const minting = [
    // Two, so that the pool is full even while most hosts are cut off or starting.
    mintIds(store, followLead, unpinned, 1),
    mintIds(store, followLead, unpinned, 1),
    mintIds(store, followLead, pinned, 10),
    mintIds(store, followLead, onDemand, 40),
  ];
  await Promise.all([...minting, drawBlocks(store), drawStrictly(store)]);
  await store.close();
  appendToJournal("finished");
}

void main();
