// One subject of the sequence suite: node sequence.js NAME URL [CALLERS, or for a steady run VALUES A SECOND]
import { setTimeout as sleep } from "node:timers/promises";
import { openSequence, type SequenceOptions } from "graupel/sequence";
import pg from "pg";
import { createClient } from "redis";
import { answer, timeCalls } from "../timing.ts";

export type Subject = "increment" | "synchronous" | "awaited" | "steady" | "strict" | "native" | "scopes";

const [subject, url = "", callers = "1"] = process.argv.slice(2);
const RUN_MS = 3000;
const SCOPES = 1_000_000;

const open = (options: Partial<SequenceOptions> = {}) =>
  openSequence({ store: url, create: true, neverUsed: true, name: subject as string, ...options });

/** Values a second, with each caller asking again as soon as it is answered. */
async function rateOf(next: () => Promise<unknown>, callsPerLook = 1): Promise<number> {
  let values = 0;
  const drawFor = (ms: number) => {
    const endMs = performance.now() + ms;
    const caller = async () => {
      for (; performance.now() < endMs; values += callsPerLook) for (let n = 0; n < callsPerLook; n++) await next();
    };
    return Promise.all(Array.from({ length: Number(callers) }, caller));
  };
  await drawFor(RUN_MS / 3);
  const [before, startMs] = [values, performance.now()];
  await drawFor(RUN_MS);
  return (1000 * (values - before)) / (performance.now() - startMs);
}

const SUBJECTS: Record<Subject, () => Promise<number>> = {
  async increment() {
    let value = 0n;
    return timeCalls(() => (value += 1n), { calls: 20_000 }).ns;
  },
  async synchronous() {
    const sequence = await open({ blockSize: 1e9 });
    await sequence.next();
    const { ns } = timeCalls(() => sequence.tryNext(), { calls: 20_000 });
    if (sequence.tryNext() === undefined) throw new Error("The block ran dry, so this timed refusals.");
    return ns;
  },
  async awaited() {
    const sequence = await open();
    return rateOf(() => sequence.next(), 100);
  },
  /** How many calls waited for the store, after the first block. */
  async steady() {
    const sequence = await open();
    await sequence.next();
    const [{ waits }, startMs] = [sequence.status(), performance.now()];
    for (let drawn = 0; performance.now() - startMs < RUN_MS; await sleep(1)) {
      for (; drawn < ((performance.now() - startMs) * Number(callers)) / 1000; drawn++) await sequence.next();
    }
    return sequence.status().waits - waits;
  },
  async strict() {
    const sequence = await open({ strict: true });
    return rateOf(() => sequence.next());
  },
  async native() {
    if (url.startsWith("redis")) {
      const redis = await createClient({ url }).connect();
      return rateOf(() => redis.incr("native")).finally(() => redis.close());
    }
    const pool = new pg.Pool({ connectionString: url, max: 10 });
    await pool.query("CREATE SEQUENCE IF NOT EXISTS native");
    return rateOf(() => pool.query("SELECT nextval('native')")).finally(() => pool.end());
  },
  /** The most by which the heap grew, in MiB. */
  async scopes() {
    const sequence = await open();
    const heapMiB = () => {
      globalThis.gc?.();
      return process.memoryUsage().heapUsed / 2 ** 20;
    };
    const before = heapMiB();
    let [touched, peak] = [0, 0];
    const caller = async () => {
      while (touched < SCOPES) {
        if (++touched % (SCOPES / 20) === 0) peak = Math.max(peak, heapMiB());
        await sequence.scope(`conversation:${touched}`).next();
      }
    };
    await Promise.all(Array.from({ length: Number(callers) }, caller));
    return peak - before;
  },
};

answer(await SUBJECTS[subject as Subject]());
