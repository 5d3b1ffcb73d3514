// One run on one set-up: start the servers, fail them over, and check all that the workers gave out.
import { openFleet } from "./fleet.ts";
import { init, openObserver } from "./operator.ts";
import { type Goal, type Mode, type Round, runRounds } from "./rounds.ts";
import { LAYOUT, MARGIN_MS, NODES, RESERVE_MS, TELLTALE_SKIP } from "./settings.ts";
import { SETUPS, type SetupName } from "./setups.ts";
import { type Tally, tally } from "./tally.ts";
import { problemsOf } from "./verdict.ts";
import type { WorkerConfig } from "./worker.ts";

export interface Outcome extends Tally {
  readonly setup: SetupName;
  readonly mode: Mode;
  readonly problems: readonly string[];
}

const POOL = ["--layout", LAYOUT, "--leasable", `0-${NODES - 1}`, "--max-reserve-ms", `${RESERVE_MS}`];
const TAKEOVER = [...POOL, "--spare", "1", "--takeover-margin-ms", `${MARGIN_MS}`, "--never-used"];
const INIT_FLAGS: Record<Mode, string[]> = {
  takeover: TAKEOVER,
  replicas: [...TAKEOVER, "--replicas", "1"],
};

function configOf(mode: Mode, url: string): WorkerConfig {
  if (mode === "replicas") return { url, load: "full", afterFailover: { skip: TELLTALE_SKIP } };
  return { url, load: "full" };
}

export async function runOnSetup(setup: SetupName, mode: Mode, goal: Goal): Promise<Outcome> {
  const servers = await SETUPS[setup].start({ confirmsReplicas: mode === "replicas" });
  // A marker names no term, which a Redis that does not sync accepts only with `allowDataLoss`.
  const [fleet, observer] = await Promise.all([openFleet(), openObserver(servers.plainUrl ?? servers.url)]);
  try {
    await init(servers.url, INIT_FLAGS[mode]);
    const rounds: Round[] = [];
    const stage = { mode, servers, observer, fleet, config: configOf(mode, servers.url) };
    const broke = await runRounds(stage, goal, rounds).then(
      () => [],
      (error) => [`Round ${rounds.length + 1} did not end: ${error}`],
    );
    const found = tally(fleet.testbed, rounds);
    return { ...found, setup, mode, problems: [...broke, ...fleet.failures, ...problemsOf(mode, found)] };
  } finally {
    await Promise.all([fleet.testbed.clear(), observer.close()]);
    await servers.stop();
  }
}
