// A small fleet on the default settings, through failovers that lose writes. Here safety is not enough: the generators
// that run must not be refused, and new ones must start in time.
import { openGeneratorOn } from "../src/snowflake/open.ts";
import { Cluster, STORE_URL } from "./cluster.ts";
import { NAMESPACE } from "./database.ts";
import { Failovers } from "./failover.ts";
import { init } from "./operator.ts";
import { Checker } from "./snowflake/checker.ts";
import type { World } from "./world.ts";

const LAYOUT = { epoch: Date.UTC(2020, 0), fields: { time: 41, node: 10, sequence: 12 } };
const MARGIN_MS = 2000;
/** With the last renewal and the pause before a retry, this leaves a new lease the margin. */
const MAX_DOWN_MS = 8000;
/** The bar, a pause before a retry, and a call that went into the outage and is sent again. */
const FIRST_ID_MS = 8000;
const CALL_EVERY_MS = 3000;

export async function takeovers(world: World): Promise<void> {
  const { random } = world;
  const cluster = new Cluster(world, { latencyMs: random.pick([0.2, 2, 5]) });
  const checker = new Checker(world, NAMESPACE, LAYOUT.fields);
  cluster.observer = checker;
  cluster.database.addTerms();
  init(cluster, LAYOUT);
  const failovers = new Failovers(cluster, { marginMs: MARGIN_MS });
  /** When the present primary began to take writes. */
  let upSinceMs = 0;
  let newcomers = 0;

  /** `kept` generators live through every failover on a node of their own. The others start at any time, and leave. */
  async function start(kept: boolean): Promise<void> {
    const process = cluster.spawn();
    const { host } = process;
    const startMs = world.nowMs;
    const ids = await openGeneratorOn(process.platform, {
      store: STORE_URL,
      namespace: NAMESPACE,
      waitForStore: true,
      timeoutMs: 600_000,
      onDemand: !kept && random.chance(0.3),
      onEvent({ type, level, message }) {
        world.count(`event ${type}`);
        world.log?.(host.name, `${type}: ${message}`, "events");
        if ((level === "alarm" && type !== "takeover") || (kept && type === "lost"))
          world.fail("false-alarm", `${host.name}: ${message}`);
      },
    });
    checker.minted(host, [await ids.nextAsync()]);
    // One that starts on a healthy store waits for nothing but the bar.
    if (world.nowMs > Math.max(upSinceMs + FIRST_ID_MS, startMs + MARGIN_MS + 1200)) {
      world.fail(
        "progress",
        `${host.name} got its first ID ${Math.round(world.nowMs - upSinceMs)} ms after the failover`,
      );
    }
    if (!kept) {
      newcomers--;
      return host.after(random.duration(3000), () => (random.chance(0.5) ? ids.close() : cluster.crash(process)));
    }
    const call = () => {
      const id = ids.tryNext();
      if (id === undefined) world.fail("progress", `${host.name} was refused: ${ids.status().message}`);
      else checker.minted(host, [id]);
      host.after(random.fraction() * CALL_EVERY_MS, call);
    };
    call();
  }

  const begin = (kept: boolean) => start(kept).catch((error) => world.fail("progress", `a generator failed: ${error}`));
  for (let left = random.integer(1, 3); left > 0; left--) void begin(true);
  await world.run(100);
  for (let left = random.integer(1, 3); left > 0; left--) {
    for (let starts = 3; starts > 0; starts--) {
      newcomers++;
      world.after(random.fraction() * 30_000, () => void begin(false));
    }
    await world.run(random.integer(3000, 12_000));
    const downMs = random.duration(MAX_DOWN_MS);
    if (failovers.inject(downMs)) world.count("fault failover");
    // The bar counts on the server's clock, and these targets assume that it is right.
    cluster.database.setClock(0);
    upSinceMs = world.nowMs + downMs;
    await world.run(downMs + random.pick([3000, 20_000]));
  }
  await world.run(30_000);
  if (newcomers > 0) world.fail("progress", `${newcomers} generators never got an ID`);
}
