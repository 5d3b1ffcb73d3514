// One of several processes on a strict sequence: node contention.js URL NAME CALLERS START, as a Unix time in ms
import { setTimeout as sleep } from "node:timers/promises";
import { openSequence } from "graupel/sequence";
import { quantile } from "../suite.ts";
import { answer } from "../timing.ts";

export interface Share {
  readonly valuesPerSecond: number;
  readonly medianMs: number;
  /** The 99.9th percentile. */
  readonly tailMs: number;
  readonly longestMs: number;
}

const [url = "", name = "", callers, startMs] = process.argv.slice(2);
const RUN_MS = Number(process.env.RUN_MS ?? 10_000);

const sequence = await openSequence({ store: url, create: true, neverUsed: true, name, strict: true });
await sequence.next();
await sleep(Number(startMs) - Date.now());

const waitsMs: number[] = [];
async function caller(): Promise<void> {
  while (Date.now() < Number(startMs) + RUN_MS) {
    const askedAtMs = performance.now();
    await sequence.next();
    waitsMs.push(performance.now() - askedAtMs);
  }
}
await Promise.all(Array.from({ length: Number(callers) }, caller));

answer({
  valuesPerSecond: (1000 * waitsMs.length) / RUN_MS,
  medianMs: quantile(waitsMs, 0.5),
  tailMs: quantile(waitsMs, 0.999),
  longestMs: quantile(waitsMs, 1),
} satisfies Share);
