// One loss, in a namespace of its own with the default timing. Nobody fences, resumes or stops a client.
import { setTimeout as sleep } from "node:timers/promises";
import { START_WAIT_MS } from "../../src/namespace/start-wait.ts";
import type { Release } from "../../test/support/release.ts";
import type { Server } from "../../test/support/servers.ts";
import { type Fleet, openFleet, type Worker, withReasons } from "../failover/fleet.ts";
import { init, type Observer, openObserver, waitFor } from "../failover/operator.ts";
import type { WorkerConfig } from "../failover/worker.ts";
import { type Loss, prepareLoss, type Sign, signOf } from "./losses.ts";
import { type Tally, tally } from "./tally.ts";

export interface Round {
  readonly server: Server;
  readonly loss: Loss;
  /** Another for each round on a server. */
  readonly index: number;
  /** The build to run in place of today's. */
  readonly release: Release | undefined;
}

/** What the run itself saw of a loss. */
export interface Observed {
  readonly sign: Sign;
  /** Whether a key that was written after the backup is gone. */
  readonly markerLost: boolean;
  /** Whether a worker recorded a takeover. */
  readonly tookOver: boolean;
  /** How long after the start of the store's wait that was dated, if there was a wait. */
  readonly takeoverAfterMs?: number | undefined;
}

/** Six nodes to lease, so that a newcomer is likely to pick one whose holder the store forgot. */
const POOL = ["--leasable", "0-9", "--spare", "4"];
/** The longest tick whose counter starts at random. A worker mints in each, so two holders of a node soon share one. */
const LAYOUT = "epoch=2024-01-01,tickMs=10,time=41,node=10,sequence=12";
const MINT_EVERY_MS = 9;
/** As long as the time between a holder's reads of its record, so that a loss comes at any point of that. */
const MAX_MS_BEFORE_LOSS = 2000;
const MAX_EARLY_START_MS = 1000;
/** To past the end of the wait that follows a sign. */
const MAX_LATE_START_MS = 4000;
/** After this long, the last newcomer has had time to use another's tick. */
const SETTLE_MS = 1500;

const sleepUpTo = (ms: number) => sleep(Math.random() * ms);

/** `observed` is absent if the round did not end. Then `failures` says why. */
export async function runRound(round: Round): Promise<Tally & { observed?: Observed; failures: readonly string[] }> {
  const [fleet, observer] = await Promise.all([openFleet(round.release), openObserver(round.server.url)]);
  try {
    const ending = await loseState(round, fleet, observer).then(
      (observed) => ({ observed, failures: fleet.failures }),
      (error) => ({ failures: [...fleet.failures, `The round did not end: ${error}`] }),
    );
    return { ...tally(fleet.testbed), ...ending };
  } finally {
    await Promise.all([fleet.testbed.clear(), observer.close()]);
  }
}

async function loseState({ server, loss, index, release }: Round, fleet: Fleet, observer: Observer): Promise<Observed> {
  const [{ url }, namespace] = [server, `round${index}`];
  const setUp = (...flags: string[]) =>
    init(url, ["--namespace", namespace, "--layout", LAYOUT, ...POOL, ...flags], release?.bin);
  // Halfway through a restore, the table may have no key yet, or only some of the records.
  const expected = ["NOT_INITIALIZED", "STORE_DAMAGED"] as const;
  const config: WorkerConfig = { url, namespace, load: "with-on-demand", mintEveryMs: MINT_EVERY_MS, expected };
  const load = () => fleet.load(config);
  const [remembered, forgotten, newcomers] = await Promise.all([
    load(),
    Promise.all([load(), load()]),
    Promise.all([load(), load(), load()]),
    release ? setUp() : setUp("--never-used"),
  ]);
  async function start(worker: Worker): Promise<void> {
    worker.go();
    await waitUntilAnswered(worker, fleet);
  }

  await start(remembered);
  const recordedTerm = (await observer.meta(namespace)).term?.id;
  const lose = await prepareLoss(loss, server, setUp);
  await observer.writeMarker(index);
  await Promise.all(forgotten.map(start));
  const before = await observer.term();
  await sleepUpTo(MAX_MS_BEFORE_LOSS);

  const [early, prompt, late] = newcomers;
  const lost = lose();
  const [sign] = await Promise.all([
    lost.then(async () => signOf(loss, before, await observer.term(recordedTerm ?? before?.id))),
    sleepUpTo(MAX_EARLY_START_MS).then(early.go),
    lost.then(prompt.go),
    lost.then(() => sleepUpTo(MAX_LATE_START_MS)).then(late.go),
  ]);
  await Promise.all(newcomers.map((worker) => waitUntilAnswered(worker, fleet)));
  await sleep(SETTLE_MS);

  const markerLost = !(await observer.hasMarker(index));
  await Promise.all([remembered, ...forgotten, ...newcomers].map((worker) => worker.leave()));
  const { term, startWait } = await observer.meta(namespace);
  const tookOver = Boolean(term?.takeover);
  return {
    sign,
    markerLost,
    tookOver,
    // A takeover cuts the wait back to its usual length.
    takeoverAfterMs: term?.takeover && startWait ? term.sinceMs - (startWait.untilMs - START_WAIT_MS) : undefined,
  };
}

/** Until it has IDs of both kinds, and a sequence has given it a value or has halted. */
async function waitUntilAnswered(worker: Worker, { failures }: Fleet): Promise<void> {
  await waitFor("a new worker's first IDs and value", () => {
    if (failures.length > 0) throw new Error("A worker failed.");
    const kinds = new Set(worker.entries("first-id").map(({ onDemand }) => onDemand));
    return kinds.size === 2 && worker.entries("drew").length + worker.entries("sequence-halted").length > 0;
  }).catch((error) => {
    throw withReasons(error, worker);
  });
}
