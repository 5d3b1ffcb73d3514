// One process that asks more of its store than four connections can carry: a sequence with many scopes, beside a lease.
// It must serve as much as it can meanwhile, spare the lease, and be back to normal soon after.
import { GraupelError } from "../src/core/errors.ts";
import type { Sequence } from "../src/sequence/api.ts";
import { counterKey } from "../src/sequence/keys.ts";
import { openSequenceOn } from "../src/sequence/open.ts";
import { openGeneratorOn } from "../src/snowflake/open.ts";
import type { Store } from "../src/stores/contract.ts";
import { wrapStore } from "../src/stores/wrapper.ts";
import { Cluster } from "./cluster.ts";
import { Connection } from "./connection.ts";
import { NAMESPACE } from "./database.ts";
import type { Host } from "./host.ts";
import { init } from "./operator.ts";
import { Checker } from "./sequence/checker.ts";
import { SEQUENCE } from "./sequence/drawing-client.ts";
import type { World } from "./world.ts";

const LAYOUT = { epoch: Date.UTC(2020, 0), fields: { time: 41, node: 10, sequence: 12 } };
const SERIES = { strict: true, start: 1n, max: 10n ** 12n, step: 1n };
const CONNECTIONS = 4;
const CALL_TIMEOUT_MS = 3000;
/** The mean round trip. It is long, so that a few calls are too many. */
const LATENCY_MS = 25;
/** Values a second, for a careful caller: each takes four calls. */
const CAPACITY = (1000 * CONNECTIONS) / (4 * LATENCY_MS);
const NORMAL_CALL_MS = 500;
/** A hung call, the pause before a probe, and the wait after a restart, which a slow first call may double. */
const RETURN_MS = CALL_TIMEOUT_MS + 1000 + 6000;

export async function overloads(world: World): Promise<void> {
  const cluster = new Cluster(world, { latencyMs: LATENCY_MS });
  const checker = new Checker(world, SERIES);
  cluster.observer = checker;
  cluster.database.addTerms();
  init(cluster, LAYOUT);
  const app = new Application(cluster, checker, world.random.chance(0.7));
  const stress = world.random.pick([outage, outage, outage, outage, crowd, crowd, crowd, flood]);
  world.log?.("seed", `${stress.name}, on ${app.ownsPool ? "the store's own connections" : "the application's pool"}`);
  void app.open();
  await world.run(2000);
  world.count(`fault ${stress.name}`);
  await stress(app);
  const { slowestMs } = await app.load(CAPACITY / 10, 1000, NORMAL_CALL_MS);
  if (slowestMs > NORMAL_CALL_MS) world.fail("progress", `a call still takes ${Math.round(slowestMs)} ms`);
  await app.close();
}

/** Half of what it can carry, through an outage. The backlog must clear in as long again, with no call lost. */
async function outage(app: Application): Promise<void> {
  const { world, database } = app.cluster;
  const downMs = world.random.integer(500, 10_000);
  const sent = () => ["get", "swap", "term"].reduce((sum, verb) => sum + (world.counts.get(`store ${verb}`) ?? 0), 0);
  const down = async () => {
    await app.host.sleep(200);
    database.downUntilMs = world.nowMs + downMs;
    if (world.random.chance(0.5)) database.start = world.nonce();
    app.healthyFromMs = database.downUntilMs + CALL_TIMEOUT_MS;
    const sentBefore = sent();
    await app.host.sleep(downMs);
    // What was under way and the first quick probes, and then a few calls a second for the lease and the sequence.
    if (sent() - sentBefore > 30 + (5 * downMs) / 1000)
      world.fail("progress", `${sent() - sentBefore} calls went to a store that was down for ${downMs} ms`);
  };
  void down();
  const { served, asked } = await app.load(CAPACITY / 2, downMs + 200, downMs + RETURN_MS);
  if (served < asked) world.fail("progress", `${asked - served} of ${asked} calls were not served after the outage`);
}

/** All at once, which must take no longer than a few at a time. */
async function crowd(app: Application): Promise<void> {
  const { world } = app.cluster;
  const count = world.random.integer(40, 160);
  const { served, asked } = await app.load(1000 * count, 1, (1250 * count) / CAPACITY);
  if (served < asked) world.fail("progress", `${asked - served} of a crowd of ${asked} were not served in time`);
}

/** Three times what it can carry, from callers who give up. Once the queue is full, it must still serve nearly that. */
async function flood(app: Application): Promise<void> {
  const { world } = app.cluster;
  const [patienceMs, riseMs, forMs] = [4000, 6000, 6000];
  await app.load(3 * CAPACITY, riseMs, 0, patienceMs);
  const { served } = await app.load(3 * CAPACITY, forMs, patienceMs + 1000, patienceMs);
  if (served < (0.75 * CAPACITY * forMs) / 1000) world.fail("progress", `only ${served} calls of a flood were served`);
}

class Application {
  readonly cluster: Cluster;
  readonly host: Host;
  readonly ownsPool: boolean;
  /** No call that fails from then on may blame the store. */
  healthyFromMs = 0;
  readonly #checker: Checker;
  readonly #process: ReturnType<Cluster["spawn"]>;
  #opened: { readonly sequence: Sequence; close(): Promise<unknown> } | undefined;

  constructor(cluster: Cluster, checker: Checker, ownsPool: boolean) {
    this.cluster = cluster;
    this.#checker = checker;
    this.ownsPool = ownsPool;
    this.#process = cluster.spawn();
    this.host = this.#process.host;
  }

  async open(): Promise<void> {
    const [{ cluster, host }, { platform }] = [this, this.#process];
    const { world } = cluster;
    const capacity = this.ownsPool ? { maxCalls: CONNECTIONS, callsAtOnce: () => CONNECTIONS } : undefined;
    const store = wrapStore(overConnections(new Connection(cluster, host).store, host), {
      runtime: host.runtime,
      capacity,
    });
    const onEvent = ({ type, level, message }: { type: string; level: string; message: string }) => {
      world.count(`event ${type}`);
      world.log?.(host.name, `${type}: ${message}`, "events");
      if (level === "alarm" || (level === "warn" && world.nowMs > this.healthyFromMs))
        world.fail("false-alarm", `${host.name}: ${message}`);
    };
    const ids = await openGeneratorOn(platform, { store, namespace: NAMESPACE, onEvent });
    const sequence = await openSequenceOn(platform, { store, ...SEQUENCE, ...SERIES, onEvent });
    this.#opened = { sequence, close: () => Promise.all([ids.close(), sequence.close()]) };
    const mint = () => {
      if (this.#opened === undefined) return;
      if (ids.tryNext() === undefined) world.fail("progress", `the lease suffered: ${ids.status().message}`);
      host.after(500, mint);
    };
    mint();
  }

  /** Makes calls at a rate, whether or not earlier ones have ended, and then gives them `drainMs` to end. */
  async load(perSecond: number, forMs: number, drainMs: number, patienceMs?: number) {
    const { world } = this.cluster;
    const seen = { asked: Math.ceil((perSecond * forMs) / 1000), served: 0, slowestMs: 0 };
    let open = seen.asked;
    for (let call = 0; call < seen.asked; call++) {
      this.host.after((1000 * call) / perSecond, async () => {
        const startMs = world.nowMs;
        if (await this.#draw(patienceMs)) seen.served++;
        seen.slowestMs = Math.max(seen.slowestMs, world.nowMs - startMs);
        open--;
      });
    }
    const endMs = world.nowMs + forMs + drainMs;
    while (open > 0 && world.nowMs < endMs && world.violation === undefined) await world.run(100);
    return open > 0 ? { ...seen, slowestMs: Math.max(seen.slowestMs, drainMs + 1) } : seen;
  }

  async close(): Promise<void> {
    void this.#opened?.close();
    this.#opened = undefined;
    await this.cluster.world.run(5000);
    this.cluster.exit(this.#process);
  }

  async #draw(patienceMs: number | undefined): Promise<boolean> {
    const { world } = this.cluster;
    const scope = `${world.random.integer(1, 2000)}`;
    const check = this.#checker.begin(this.host, counterKey(SEQUENCE, scope));
    const giveUp = patienceMs === undefined ? undefined : new AbortController();
    if (giveUp) this.host.after(patienceMs as number, () => giveUp.abort("impatient"));
    try {
      const { sequence } = this.#opened as { sequence: Sequence };
      check([await sequence.scope(scope).next({ signal: giveUp?.signal })]);
      return true;
    } catch (error) {
      if (!giveUp?.signal.aborted && this.#opened) world.fail("false-alarm", `a call was refused: ${error}`);
      return false;
    }
  }
}

/** The store behind a few connections. A call waits for one, and keeps it until it ends or the driver gives it up. */
function overConnections(store: Store, host: Host): Store {
  const waiting: (() => void)[] = [];
  let free = CONNECTIONS;
  async function use<T>(signal: AbortSignal | undefined, work: () => Promise<T>): Promise<T> {
    if (free-- <= 0) await new Promise<void>((resolve) => waiting.push(resolve));
    try {
      signal?.throwIfAborted();
      return await new Promise((resolve, reject) => {
        work().then(resolve, reject);
        host.after(CALL_TIMEOUT_MS, () => reject(SILENCE));
      });
    } finally {
      free++;
      waiting.shift()?.();
    }
  }
  const { now, term } = store as Required<Store>;
  return {
    get: (key, options) => use(options?.signal, () => store.get(key)),
    list: (prefix, options) => use(options?.signal, () => store.list(prefix)),
    swap: (key, expected, next, { signal, ...conditions } = {}) =>
      use(signal, () => store.swap(key, expected, next, conditions)),
    now: (options) => use(options?.signal, () => now()),
    term: (previous, options) => use(options?.signal, () => term(previous)),
    close: store.close,
  };
}

const SILENCE = new GraupelError("STORE_UNAVAILABLE", "The simulated connection fell silent.");
