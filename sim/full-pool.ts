// More leased generators than the default layout has nodes, on a healthy store. The benchmark runs it.
import type { IdGenerator } from "../src/snowflake/api.ts";
import { openGeneratorOn } from "../src/snowflake/open.ts";
import { Cluster, STORE_URL } from "./cluster.ts";
import { NAMESPACE } from "./database.ts";
import { World } from "./world.ts";

export interface FullPoolLoad {
  readonly generators: number;
  /** Each mints one ID this often, a whole number of milliseconds, from the moment that it is open. */
  readonly everyMs: number;
  /** They start at random within this time. */
  readonly startsWithinMs: number;
  /** How long all run after that. The store's load is taken over the second half. */
  readonly runMs: number;
}

export interface FullPoolOutcome {
  readonly opened: number;
  readonly onShortGrants: number;
  readonly ids: BigUint64Array;
  /** Calls of `next()` that threw. */
  readonly refused: number;
  readonly storeCallsPerSecond: Readonly<Record<Verb, number>>;
}

const VERBS = ["get", "swap", "list", "now"] as const;
type Verb = (typeof VERBS)[number];

export async function simulateFullPool(load: FullPoolLoad, seed = 1): Promise<FullPoolOutcome> {
  const { generators, everyMs, startsWithinMs, runMs } = load;
  const world = new World(seed);
  const cluster = new Cluster(world, { latencyMs: 2 });
  // One event serves all that mint in the same millisecond, since an event for each ID would take most of the time.
  const groups = Array.from({ length: everyMs }, (): IdGenerator[] => []);
  const ids = new BigUint64Array(generators * Math.ceil((startsWithinMs + runMs) / everyMs + 1));
  let [minted, refused] = [0, 0];

  for (let n = 0; n < generators; n++) {
    const { host, platform } = cluster.spawn();
    host.after(world.random.fraction() * startsWithinMs, () => {
      openGeneratorOn(platform, { store: STORE_URL, namespace: NAMESPACE, create: true }).then(
        (generator) => groups[n % everyMs]?.push(generator),
        () => {}, // It is missed in `opened`.
      );
    });
  }
  function mint(turn: number): void {
    for (const generator of groups[turn % everyMs] ?? []) {
      try {
        ids[minted] = generator.next();
        minted++;
      } catch {
        refused++;
      }
    }
    world.after(1, () => mint(turn + 1));
  }
  mint(0);

  await world.run(startsWithinMs + runMs / 2);
  world.counts.clear();
  await world.run(runMs / 2);
  if (world.violation) throw new Error(world.violation.message);
  const rates = VERBS.map((verb) => [verb, (world.counts.get(`store ${verb}`) ?? 0) / (runMs / 2000)]);
  const fleet = groups.flat();
  return {
    opened: fleet.length,
    onShortGrants: fleet.filter((generator) => generator.status().onShortGrants).length,
    ids: ids.subarray(0, minted),
    refused,
    storeCallsPerSecond: Object.fromEntries(rates),
  };
}
