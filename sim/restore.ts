// A small fleet on the default timing, through a restore or a wipe for which no operator does anything. It keeps to what
// docs/guarantees.md assumes: where the loss shows no new identity, a client that can tell reaches the store in time.
import { init as changeSettings } from "../src/admin/init.ts";
import { runSync } from "../src/records/run.ts";
import type { GeneratorOptions, IdGenerator } from "../src/snowflake/api.ts";
import { openGeneratorOn } from "../src/snowflake/open.ts";
import { Cluster, STORE_URL } from "./cluster.ts";
import { NAMESPACE } from "./database.ts";
import type { Host } from "./host.ts";
import { init } from "./operator.ts";
import { Checker } from "./snowflake/checker.ts";
import type { World } from "./world.ts";

const LAYOUT = { epoch: Date.UTC(2020, 0), fields: { time: 41, node: 10, sequence: 12 } };
const FIRST_MAX_RESERVE_MS = 2000;
const RESERVE_MS = 60_000;
/** A holder's 2 s, a bar of 3 s, a pause before a retry, and a call that went into the outage and is sent again. */
const FIRST_ID_MS = 10_000;

interface Minter {
  readonly host: Host;
  readonly ids: IdGenerator;
}

export async function restores(world: World): Promise<void> {
  const { random } = world;
  const cluster = new Cluster(world, { latencyMs: random.pick([0.2, 2, 5]) });
  const { database, operator } = cluster;
  const checker = new Checker(world, NAMESPACE, LAYOUT.fields);
  cluster.observer = checker;
  database.addTerms(random.chance(0.3));
  const loss = random.pick(["dump", "snapshot", "wipe"] as const);
  // The start wait covers a host that is ahead by as much as a takeover's margin, and a takeover covers any.
  const maxSkewMs = loss === "dump" ? 9000 : 1900;
  const holderCount = random.integer(1, 2);
  const leasable = { first: 0, last: holderCount + random.integer(0, 1) };
  world.log?.("seed", JSON.stringify({ loss, holderCount, leasable, unguarded: database.unguarded }));
  const settings = { leasable, spare: null, backfill: null, maxReserveMs: FIRST_MAX_RESERVE_MS };
  init(cluster, LAYOUT, settings);

  async function open(options: Partial<GeneratorOptions>): Promise<Minter> {
    const { host, platform } = cluster.spawn();
    host.setClock(random.pick([0, 0, random.integer(-maxSkewMs, maxSkewMs)]));
    const ids = await openGeneratorOn(platform, {
      ...{ store: STORE_URL, namespace: NAMESPACE, waitForStore: true, timeoutMs: 600_000, ...options },
      onEvent({ type, level, message }) {
        world.count(`event ${type}`);
        world.log?.(host.name, `${type}: ${message}`, "events");
        if (level === "alarm" && !database.brokeContract) world.fail("false-alarm", `${host.name}: ${message}`);
      },
    });
    return { host, ids };
  }
  const attempt = (work: Promise<unknown>) =>
    void work.catch((error) => world.fail("progress", `a generator failed: ${error}`));
  // On demand, a call says at once that the namespace is gone.
  const unlessGone = (error: { code: string }) =>
    error.code === "NOT_INITIALIZED" ? undefined : Promise.reject(error);
  const mint = ({ host, ids }: Minter) => ids.nextAsync().then((id) => checker.minted(host, [id]), unlessGone);

  // With no spare node yet, these take their short grants on nodes that are leased later.
  const idle: Minter[] = [];
  const openIdle = (mints: boolean) =>
    open({ onDemand: true }).then(async (minter) => {
      idle.push(minter);
      if (mints) await mint(minter);
    });
  if (random.chance(0.5)) attempt(openIdle(true));
  await world.run(10_000);
  const backups = [database.snapshot()];
  runSync(changeSettings({ namespace: NAMESPACE, spare: 1, maxReserveMs: RESERVE_MS }, operator.runtime), database);
  backups.push(database.snapshot());

  const holders: Minter[] = [];
  const keepMinting = (holder: Minter) => {
    const id = holder.ids.tryNext();
    if (id === undefined) world.fail("progress", `${holder.host.name} was refused: ${holder.ids.status().message}`);
    else checker.minted(holder.host, [id]);
    holder.host.after(random.fraction() * 1000, () => keepMinting(holder));
  };
  const hold = (holder: Minter) => {
    holders.push(holder);
    keepMinting(holder);
  };
  for (let left = holderCount; left > 0; left--) attempt(open({ reserveMs: RESERVE_MS }).then(hold));
  attempt(openIdle(false));

  let [newcomers, upSinceMs, firstIdMs] = [0, 0, FIRST_ID_MS + 2 * maxSkewMs];
  async function visit(): Promise<void> {
    const startMs = world.nowMs;
    const visitor = await open({ onDemand: random.chance(0.4) }).catch(unlessGone);
    if (visitor !== undefined) {
      await mint(visitor);
      if (world.nowMs > Math.max(upSinceMs, startMs) + firstIdMs) {
        world.fail("progress", `${visitor.host.name} got its first ID ${world.nowMs - upSinceMs} ms after the loss`);
      }
      await visitor.host.sleep(random.duration(2000));
      await mint(visitor);
      checker.stopped(visitor.host);
      void visitor.ids.close();
    }
    newcomers--;
  }
  const visitIn = (ms: number) => {
    newcomers++;
    world.after(ms, () => attempt(visit()));
  };
  await world.run(10_000);
  backups.push(database.snapshot());
  for (let left = 2; left > 0; left--) visitIn(random.fraction() * 8000);
  await world.run(random.integer(1000, 8000));

  world.count(`fault ${loss}`);
  const downMs = random.pick([0, random.duration(4000)]);
  upSinceMs = world.nowMs + downMs;
  world.log?.("store", `FAULT ${loss}, down for ${downMs} ms`);
  if (loss === "wipe") {
    // One of these last knew the namespace with no spare node, and so cannot vouch that the spare one had no lease.
    if (idle.length > 1) firstIdMs += RESERVE_MS;
    database.restore(new Map());
    world.after(downMs, () =>
      init(cluster, LAYOUT, { ...settings, spare: { first: leasable.last, last: leasable.last } }, false),
    );
  } else {
    const backup = random.pick(backups);
    // That one has no spare node.
    if (backup === backups[0]) firstIdMs += RESERVE_MS;
    database.restore(backup);
    database.downUntilMs = upSinceMs;
    database[loss === "dump" ? "identity" : "start"] = world.nonce();
  }
  // A holder that cannot reach the store leaves it to the others. Only its own record shows a snapshot.
  for (const { host } of holders)
    if (loss !== "snapshot" && random.chance(0.6)) host.cutOffUntilMs = upSinceMs + 20_000;
  for (const minter of idle) minter.host.after(downMs + random.integer(1, 1000), () => attempt(mint(minter)));
  for (let left = 3; left > 0; left--) visitIn(downMs + random.pick([1, random.integer(1, 6000)]));
  await world.run(downMs + firstIdMs + 20_000);
  if (newcomers > 0) world.fail("progress", `${newcomers} generators never got their IDs`);
}
