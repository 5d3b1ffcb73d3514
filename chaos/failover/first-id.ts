// How long a new generator waits after a failover, with every setting at its default and one client running.
import { setTimeout as sleep } from "node:timers/promises";
import { openFleet, type Worker } from "./fleet.ts";
import { init, waitFor } from "./operator.ts";
import { SETUPS, type SetupName } from "./setups.ts";

/** The new primary first takes writes at some time during the failover, so the wait lies between these two. */
export interface FirstId {
  readonly sinceFailoverEndedMs: number;
  readonly sinceFailoverBeganMs: number;
  /** How often the client that was running was refused. */
  readonly refusals: number;
}

const CUT_MS = 3000;

export async function timeFirstId(setup: SetupName, startAfterMs: number): Promise<FirstId> {
  const [servers, fleet] = await Promise.all([SETUPS[setup].start({}), openFleet()]);
  const firstIdOf = (worker: Worker) => waitFor("a first ID", () => worker.entries("first-id")[0]);
  try {
    await init(servers.url, ["--never-used"]);
    const config = { url: servers.url, load: "one-generator" } as const;
    const [running, newcomer] = await Promise.all([fleet.load(config), fleet.load(config)]);
    running.go();
    await firstIdOf(running);
    await servers.caughtUp();
    await servers.cutReplication();
    await sleep(CUT_MS);

    const beganMs = Date.now();
    await servers.failOver();
    const endedMs = Date.now();
    await sleep(startAfterMs);
    newcomer.go();
    const { atMs } = await firstIdOf(newcomer);
    const refusals = running.entries("refused").length;
    return { sinceFailoverEndedMs: atMs - endedMs, sinceFailoverBeganMs: atMs - beganMs, refusals };
  } finally {
    await fleet.testbed.clear();
    await servers.stop();
  }
}
