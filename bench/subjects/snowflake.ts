// One subject of the snowflake suite: node snowflake.js SUBJECT WORK STORE
import { createRequire } from "node:module";
import { createStaticGenerator, defineLayout, getGenerator, type IdGenerator, openGenerator } from "graupel";
import { answer, type Timing, timeAwaitedCalls, timeCalls, timeSparseCalls } from "../timing.ts";

const [subject = "", work = "", store] = process.argv.slice(2);
const require = createRequire(import.meta.url);
const EPOCH = Date.parse("2020-01-01");
/** Half a tick's sequence, then a rest: below the ceiling of ours and of every peer's. */
const PACE = { calls: 2000, restMs: 1 };
const FILL_SIZE = 4096;

/** Puts other layouts and options through every call first, as a process with several generators would. */
function crowd(): void {
  const wide = defineLayout({ epoch: "2024-01-01", fields: { time: 40, sequence: 16, generation: 1, node: 6 } });
  const others = [
    createStaticGenerator({ node: 1, layout: "twitter", spread: true }),
    createStaticGenerator({ node: 2, layout: "discord", coarseClock: true }),
    createStaticGenerator({ node: 3, layout: wide, clock: () => Date.now() }),
  ];
  for (let round = 0; round < 50_000; round++) {
    for (const ids of others) [ids.next(), ids.nextString(), ids.fill(new BigInt64Array(2))];
  }
}

const GENERATORS: Record<string, () => Promise<IdGenerator> | IdGenerator> = {
  leased: () => openGenerator({ store }),
  crowded() {
    crowd();
    return openGenerator({ store });
  },
  coarse: () => openGenerator({ store, coarseClock: true }),
  onDemand: () => openGenerator({ store, onDemand: true }),
  shared: () => getGenerator({ store }),
};

function sapphire() {
  const { Snowflake } = require("@sapphire/snowflake") as typeof import("@sapphire/snowflake");
  const peer = new Snowflake(EPOCH);
  return () => peer.generate();
}

function snowyflake() {
  const { Snowyflake } = require("snowyflake") as { Snowyflake: new (options: object) => { nextId(): bigint } };
  const peer = new Snowyflake({ workerId: 1n, epoch: BigInt(EPOCH) });
  return () => peer.nextId();
}

function flakeIdgen() {
  const FlakeId = require("flake-idgen") as new (options: object) => { next(): Buffer };
  const peer = new FlakeId({ id: 1, epoch: EPOCH });
  return () => peer.next().readBigUInt64BE();
}

function nodejsSnowflake() {
  const { Snowflake } = require("nodejs-snowflake") as {
    Snowflake: new (options: object) => { getUniqueID(): bigint };
  };
  const peer = new Snowflake({ instance_id: 1, custom_epoch: EPOCH });
  return () => peer.getUniqueID();
}

/** The least that any generator of `bigint`s must do: it reads the clock, and makes one. */
function limit() {
  const id = BigInt64Array.of(2n ** 60n);
  const words = new Int32Array(id.buffer);
  return () => {
    const nowMs = Date.now();
    // Read before the write, which it would otherwise wait for.
    const made = id[0] as bigint;
    words[0] = nowMs;
    return made;
  };
}

const RIVALS: Record<string, () => () => bigint> = {
  "@sapphire/snowflake": sapphire,
  snowyflake,
  "flake-idgen": flakeIdgen,
  "nodejs-snowflake": nodejsSnowflake,
  limit,
};

/** To read any character of a string that was left in pieces is to pay for joining them. */
function timeText(text: () => string): Timing {
  if (work === "read") return timeCalls(() => text().charCodeAt(9), PACE);
  const buffer = Buffer.alloc(32);
  return timeCalls(() => buffer.write(text(), "latin1"), PACE);
}

function timeFill(ids: IdGenerator): Timing {
  const target = new BigInt64Array(FILL_SIZE);
  // A burst is one call here, and a few hundred are too few for the compiler to take notice.
  for (let n = 0; n < 20_000; n++) ids.fill(target.subarray(0, 16));
  return { ns: timeCalls(() => ids.fill(target), { calls: 1, restMs: 1 }).ns / FILL_SIZE };
}

const { signal } = new AbortController();

type Maker = Pick<IdGenerator, "next" | "nextString"> & { nextAsync(): unknown };

/** What a rival does too. */
const SHARED_WORKS: Record<string, (ids: Maker) => Promise<Timing> | Timing> = {
  next: (ids) => timeCalls(() => ids.next(), PACE),
  read: (ids) => timeText(() => ids.nextString()),
  written: (ids) => timeText(() => ids.nextString()),
  sparse: (ids) => timeSparseCalls(() => ids.next(), false),
  sparseAsync: (ids) => timeSparseCalls(() => ids.nextAsync(), true),
};

const WORKS: Record<string, (ids: IdGenerator) => Promise<Timing> | Timing> = {
  ...SHARED_WORKS,
  fill: timeFill,
  awaited: (ids) => timeAwaitedCalls(() => ids.next(), PACE),
  nextAsync: (ids) => timeAwaitedCalls(() => ids.nextAsync(), PACE),
  signal: (ids) => timeAwaitedCalls(() => ids.nextAsync({ signal }), PACE),
  awaitedMany: (ids) => timeAwaitedCalls(() => ids.nextMany(1), PACE),
  nextManyAsync: (ids) => timeAwaitedCalls(() => ids.nextManyAsync(1), PACE),
};

async function measure(): Promise<Timing | undefined> {
  if (subject === "Date.now") return timeCalls(() => Date.now(), PACE);
  const rival = RIVALS[subject]?.();
  if (rival) return SHARED_WORKS[work]?.({ next: rival, nextAsync: rival, nextString: () => rival().toString() });
  const ids = await GENERATORS[subject]?.();
  return ids && WORKS[work]?.(ids);
}

answer(await measure());
