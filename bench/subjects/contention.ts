// One process that draws from a counter, perhaps among others: node contention.js COUNTER URL NAME CALLERS START SLOT SLOTS
// From START, a Unix time in ms, time is cut into rounds of SLOTS slots. It draws in one of each, so that subjects take turns.
import { setTimeout as sleep } from "node:timers/promises";
import { openSequence } from "graupel/sequence";
import pg from "pg";
import { quantile } from "../suite.ts";
import { answer } from "../timing.ts";

export type CounterKind = "sequence" | "scope" | "update";

export interface Share {
  readonly valuesPerSecond: number;
  readonly medianMs: number;
  /** The 99.9th percentile. */
  readonly tailMs: number;
  readonly longestMs: number;
}

const [kind, url = "", name = "", ...numbers] = process.argv.slice(2);
const [callers = 1, startMs = 0, slot = 0, slots = 1] = numbers.map(Number);
const SLOT_MS = 500;
const WARM_UP_ROUNDS = 2;
const ROUNDS = 8;

async function open(): Promise<() => Promise<unknown>> {
  if (kind === "update") {
    const pool = new pg.Pool({ connectionString: url, allowExitOnIdle: true });
    return () => pool.query("UPDATE counter SET value = value + 1 WHERE id = 1 RETURNING value");
  }
  const sequence = await openSequence({ store: url, create: true, neverUsed: true, name, strict: true });
  return (kind === "scope" ? sequence.scope("one") : sequence).next;
}

const next = await open();
await next();

const waitsMs: number[] = [];
for (let round = 0; round < WARM_UP_ROUNDS + ROUNDS; round++) {
  const fromMs = startMs + (round * slots + slot) * SLOT_MS;
  const caller = async () => {
    while (Date.now() < fromMs + SLOT_MS) {
      const askedAtMs = performance.now();
      await next();
      if (round >= WARM_UP_ROUNDS) waitsMs.push(performance.now() - askedAtMs);
    }
  };
  if (fromMs > Date.now()) await sleep(fromMs - Date.now());
  await Promise.all(Array.from({ length: callers }, caller));
}

answer({
  valuesPerSecond: (1000 * waitsMs.length) / (ROUNDS * SLOT_MS),
  medianMs: quantile(waitsMs, 0.5),
  tailMs: quantile(waitsMs, 0.999),
  longestMs: quantile(waitsMs, 1),
} satisfies Share);
