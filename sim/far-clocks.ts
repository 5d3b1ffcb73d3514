// One failover to a server whose clock is behind by the whole margin, among hosts whose clocks are several margins out.
// Those who were granted something before it are cut off, and mint on. Chance alone seldom lines all of that up.
import type { GeneratorOptions } from "../src/snowflake/api.ts";
import { openGeneratorOn } from "../src/snowflake/open.ts";
import { Cluster, STORE_URL } from "./cluster.ts";
import { NAMESPACE } from "./database.ts";
import type { Host } from "./host.ts";
import { init } from "./operator.ts";
import { Checker } from "./snowflake/checker.ts";
import type { World } from "./world.ts";

const LAYOUT = { epoch: Date.UTC(2020, 0), tickMs: 10, fields: { time: 39, node: 2, sequence: 12 } };
const MARGIN_MS = 2000;
const RESERVE_MS = 4000;
/** Just within what `maxSkewMs` allows, of either server. */
const FAR_MS = 7900;

export async function farClocks(world: World): Promise<void> {
  const { random } = world;
  const cluster = new Cluster(world, { latencyMs: random.pick([0.2, 2, 5]) });
  const { database } = cluster;
  const checker = new Checker(world, NAMESPACE, LAYOUT.fields);
  cluster.observer = checker;
  database.addTerms();
  const nodes = { leasable: { first: 0, last: 1 }, spare: { first: 1, last: 1 }, backfill: null };
  init(cluster, LAYOUT, { ...nodes, maxReserveMs: RESERVE_MS, takeoverMarginMs: MARGIN_MS });

  const minted = new Set<Host>();
  function start(options: Partial<GeneratorOptions>): Host {
    const { host, platform } = cluster.spawn();
    host.setClock(random.pick([0, -MARGIN_MS, FAR_MS, random.integer(-FAR_MS, FAR_MS)]));
    world.count("fault skew");
    world.log?.(host.name, `opens ${host.clockMs - world.nowMs} ms out, with ${JSON.stringify(options)}`);
    const all = { store: STORE_URL, namespace: NAMESPACE, waitForStore: true, maxLagMs: 0, onEvent() {}, ...options };
    openGeneratorOn(platform, all).then(
      function mint(ids) {
        const id = ids.tryNext();
        if (id !== undefined) {
          minted.add(host);
          checker.minted(host, [id]);
        }
        host.after(random.integer(50, 400), () => mint(ids));
      },
      (error) => world.fail("progress", `${host.name} failed to open: ${error}`),
    );
    return host;
  }
  const cutOff = (host: Host, ms = Number.POSITIVE_INFINITY) => {
    host.cutOffUntilMs = world.nowMs + ms;
  };

  const backups = [database.snapshot()];
  const [holder, onDemand] = [start({}), start({ onDemand: true })];
  await world.run(random.integer(500, 3000));
  backups.push(database.snapshot());
  // A rival whose clock is ahead may take the holder for gone, and be forgotten before the holder is back.
  const holderReturns = random.chance(0.5);
  cutOff(holder, holderReturns ? 500 : undefined);
  const rival = holderReturns ? start({ node: 0 }) : undefined;
  await world.run(holderReturns ? 450 : 1);
  for (const host of [onDemand, rival ?? holder]) cutOff(host);

  world.count("fault failover");
  world.log?.("store", "FAULT failover");
  database.failOver(random.pick(backups), world.nonce());
  database.setClock(-MARGIN_MS);
  const newcomers = [start({}), start({ onDemand: true })];
  // A takeover is dated by the later clock, and the slowest host waits for its own to pass the bar.
  await world.run(2 * FAR_MS + 2 * MARGIN_MS + RESERVE_MS + 2000);
  if (!newcomers.some((host) => minted.has(host))) world.fail("progress", "no newcomer got an ID");
}
