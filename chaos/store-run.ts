// One run on one store: start the fleet, inject faults, see it recover, and check all that it gave out.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { FAKETIME } from "../test/support/faketime.ts";
import { type Audit, audit } from "./audit.ts";
import { type Backend, NODES, openBackend, RESERVE_MS, type StoreKind } from "./backend.ts";
import { clockFaults, type Fault, type Host, networkFaults, processFaults, storeFaults } from "./faults.ts";
import { type Goal, shortfalls } from "./goal.ts";
import { injectFaults } from "./inject.ts";
import type { WorkerConfig } from "./programs/worker.ts";
import { countLines, type ModuleOverrides, openTestbed, type Testbed } from "./testbed.ts";
import { countValues } from "./value-log.ts";

export interface Outcome extends Audit {
  readonly faults: ReadonlyMap<string, number>;
  /** The events that the processes saw, and the codes that they were refused with. */
  readonly journal: ReadonlyMap<string, number>;
}

/** More than there are nodes, so that someone always waits for one, or is on the fallback. */
const HOSTS = NODES + 2;
const MAX_RECOVERY_MS = 90_000;

export async function runOnStore(kind: StoreKind, goal: Goal, overrides?: ModuleOverrides): Promise<Outcome> {
  const testbed = await openTestbed("worker", overrides);
  let backend: Backend | undefined;
  try {
    backend = await openBackend(kind, join(testbed.directory, "store"));
    const problems: string[] = [];
    const hosts = await startFleet(testbed, backend, (failure) => problems.push(failure));

    const endMs = performance.now() + goal.limitMs;
    const givenUp = () => problems.length > 0 || performance.now() > endMs;
    while (countValues(testbed.files(".ids")) === 0 && !givenUp()) await sleep(50);
    const lacking = (injected: ReadonlyMap<string, number>) => shortfalls(goal, injected, testbed, kind !== "file");
    const reached = (injected: ReadonlyMap<string, number>) => lacking(injected).next().done === true;
    const faults = await injectFaults(faultsOf(hosts, backend), (injected) => givenUp() || reached(injected));
    if (problems.length === 0 && !reached(faults)) {
      problems.push(`Too little happened in ${goal.limitMs / 1000} s (${[...lacking(faults)].join("; ")}).`);
    }
    if (problems.length === 0) problems.push(...(await recover(hosts, testbed)));
    await Promise.all(hosts.map(({ child }) => child.kill()));

    const found = audit(testbed);
    return {
      ...found,
      faults,
      journal: countLines(testbed.files(".journal")),
      problems: [...found.problems, ...problems],
    };
  } finally {
    await testbed.clear();
    await backend?.stop();
  }
}

const stopFileOf = (testbed: Testbed) => join(testbed.directory, "stop");

async function startFleet(testbed: Testbed, backend: Backend, onFailure: (failure: string) => void): Promise<Host[]> {
  const hosts: Host[] = [];
  for (let index = 0; index < HOSTS; index++) {
    const { url, proxy, ports } = await backend.route();
    const start = () => {
      const config: WorkerConfig = { url, ports, reserveMs: RESERVE_MS, nodes: NODES, stopFile: stopFileOf(testbed) };
      const child = testbed.start(index, config);
      void child.ended.then((failure) => failure && onFailure(failure));
      return child;
    };
    hosts.push({ child: start(), proxy, start, setClock: (offsetMs) => testbed.setClock(index, offsetMs) });
  }
  return hosts;
}

function faultsOf(hosts: readonly Host[], { server }: Backend): Fault[] {
  const ofHosts = hosts.flatMap((host, index) => [
    ...processFaults(host, `${index}`),
    ...(FAKETIME ? clockFaults(host, `${index}`) : []),
    ...(host.proxy ? networkFaults(host.proxy, `${index}`) : []),
  ]);
  return server ? [...ofHosts, ...storeFaults(server)] : ofHosts;
}

/** With the faults healed, each process must draw once more of each kind, close, and exit. Returns what went wrong. */
async function recover(hosts: readonly Host[], testbed: Testbed): Promise<string[]> {
  writeFileSync(stopFileOf(testbed), "");
  const ended = Promise.all(hosts.map(({ child }) => child.ended));
  if (await Promise.race([ended, sleep(MAX_RECOVERY_MS, false, { ref: false })])) return [];
  const stuck = HOSTS - (countLines(testbed.files(".journal")).get("finished") ?? 0);
  return [
    stuck > 0
      ? `${stuck} processes did not draw again once the faults had stopped.`
      : "A process closed everything, and yet did not exit.",
  ];
}
