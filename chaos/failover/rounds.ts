// Round after round of failovers on one set-up, with workers that come and go.
import { setTimeout as sleep } from "node:timers/promises";
import type { ReplicatedStore } from "../../test/support/replication.ts";
import { type Fleet, type Worker, withReasons } from "./fleet.ts";
import { type Observer, resumeCounters, waitFor } from "./operator.ts";
import { MARGIN_MS, RESERVE_MS, RESUME_SKIP } from "./settings.ts";
import type { WorkerConfig } from "./worker.ts";

/** Without and with `init --replicas 1`. */
export type Mode = "takeover" | "replicas";

export interface Round {
  /** Any write that was sent and acknowledged between these two times is lost, if the marker is. */
  readonly cutMs: number;
  readonly failOverMs: number;
  readonly markerLost: boolean;
  /** Whether a worker recorded a takeover, and with it a bar. */
  readonly tookOver: boolean;
  /** In a round whose old primary stayed up: the swaps of the worker that stayed with it, from the cut on. */
  readonly onOldPrimary?: { readonly sent: number; readonly acknowledged: number } | undefined;
}

export interface Stage {
  readonly mode: Mode;
  readonly servers: ReplicatedStore;
  readonly observer: Observer;
  readonly fleet: Fleet;
  readonly config: WorkerConfig;
}

export interface Goal {
  readonly rounds: number;
  /** No round starts after this reading of `performance.now()`. */
  readonly endMs: number;
}

/** Each round adds two, and two leave. */
const STANDING_WORKERS = 2;
const MIN_CUT_MS = 700;
const MAX_CUT_MS = 2000;
const SPLIT_MS = 1500;
/** After this long, the generators that started with the failover have had time to repeat an ID. */
const SETTLE_MS = 1500;

/** Adds each round to `rounds` as it ends, and stops early if a worker fails. */
export async function runRounds(stage: Stage, goal: Goal, rounds: Round[]): Promise<void> {
  const { mode, servers, observer, fleet, config } = stage;
  const workers = await Promise.all(Array.from({ length: STANDING_WORKERS }, () => fleet.load(config)));
  const leaving: Promise<unknown>[] = [];
  /** The two servers take turns, so the one before the last is the primary again. */
  const oldPrimaryUrls: string[] = [];
  for (const worker of workers) worker.go();
  await Promise.all(workers.map(waitUntilServed));

  for (let index = 0; index < goal.rounds && fleet.failures.length === 0 && performance.now() < goal.endMs; index++) {
    const directUrl = mode === "replicas" && index % 3 === 2 ? oldPrimaryUrls.at(-2) : undefined;
    const [beforeFailover, afterFailover, straggler] = await Promise.all([
      fleet.load(config),
      fleet.load(config),
      directUrl === undefined ? undefined : fleet.load({ ...config, url: directUrl }),
    ]);
    straggler?.go();
    if (straggler) await waitUntilServed(straggler);
    const { term } = await observer.meta();
    // Every fourth failover comes as soon as it can, into the bar of the one before. The others must lose claims.
    const barEndMs = term?.takeover && index % 4 !== 3 ? term.sinceMs + MARGIN_MS + RESERVE_MS : 0;
    await sleep(Math.max(0, barEndMs - Date.now()));

    await servers.caughtUp();
    await servers.cutReplication();
    await observer.writeMarker(index);
    const [cutMs, sentBeforeCut] = [Date.now(), straggler?.entries("swap-sent").length ?? 0];
    beforeFailover.go();
    await sleep(MIN_CUT_MS + Math.random() * (MAX_CUT_MS - MIN_CUT_MS));
    if (mode !== "replicas") {
      const isDoomed = (worker: Worker) => worker.entries("acknowledged").some(({ sentMs }) => sentMs > cutMs);
      await waitFor("a write to lose", () => [beforeFailover, ...workers].some(isDoomed));
    }

    const failOverMs = Date.now();
    oldPrimaryUrls.push((await servers.failOver({ keepOldPrimary: straggler !== undefined })).oldPrimaryUrl);
    afterFailover.go();
    const markerLost = !(await observer.hasMarker(index));
    if (straggler) await sleep(SPLIT_MS);
    // First, because the old primary is emptied to become a replica, which would rightly end its last client.
    await straggler?.kill();
    await Promise.all([servers.rejoin(), sleep(SETTLE_MS)]);

    const next = await waitFor("a worker to record the new term", async () => {
      const meta = await observer.meta();
      return (meta.term?.number ?? 0) > (term?.number ?? 0) && meta;
    });
    if (mode === "takeover") {
      await waitFor("a new worker's sequence to halt", () => afterFailover.entries("sequence-halted").length > 0);
      await resumeCounters(servers.url, RESUME_SKIP);
    }
    await waitUntilServed(afterFailover);
    const onOldPrimary = straggler && {
      sent: straggler.entries("swap-sent").length - sentBeforeCut,
      acknowledged: straggler.entries("acknowledged").filter(({ sentMs }) => sentMs > cutMs).length,
    };
    const tookOver = next.term?.takeover?.id !== term?.takeover?.id;
    rounds.push({ cutMs, failOverMs, markerLost, tookOver, onOldPrimary });

    workers.push(beforeFailover, afterFailover);
    while (workers.length > STANDING_WORKERS) {
      const [worker] = workers.splice(Math.floor(Math.random() * workers.length), 1) as [Worker];
      leaving.push(Math.random() < 0.25 ? worker.kill() : worker.leave());
    }
  }
  await Promise.all([...leaving, ...workers.map((worker) => worker.leave())]);
}

async function waitUntilServed(worker: Worker): Promise<void> {
  const isServed = () => worker.entries("first-id").length > 0 && worker.entries("drew").length > 0;
  await waitFor("a new worker's first ID and value", isServed).catch((error) => {
    throw withReasons(error, worker);
  });
}
