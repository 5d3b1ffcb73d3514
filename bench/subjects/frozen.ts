// An on-demand generator whose process is stopped and continued, at each point of its work: node frozen.js URL MAX_LAG_MS
import { execFileSync } from "node:child_process";
import { openGenerator } from "graupel";
import { openStore, type Store } from "graupel/stores";
import { answer } from "../timing.ts";

export interface Frozen {
  readonly freezes: number;
  /** The most that the first ID after a freeze was behind the moment of the thaw. */
  readonly oldestMs: number;
}

/** Those of a grant: it reads the node, and swaps it. */
const STORE_CALLS = 2;

const [url = "", maxLagMs] = [process.argv[2], Number(process.argv[3])];
const store = await openStore(url);
let [freezes, oldestMs, thawedMs] = [0, 0, 0];
/** Runs when a store call has been answered, before the generator hears of it. */
let onAnswer = () => {};

function freeze(ms: number): void {
  execFileSync("sh", ["-c", `kill -STOP ${process.pid} && sleep ${ms / 1000}; kill -CONT ${process.pid}`]);
  thawedMs = Date.now();
  freezes++;
}

const watched: Store = {
  ...store,
  get: (...call) => store.get(...call).finally(() => onAnswer()),
  swap: (...call) => store.swap(...call).finally(() => onAnswer()),
};

// One freeze leaves the grant good, and the other does not.
for (const ms of [0.75 * maxLagMs, 1.25 * maxLagMs]) {
  // Point 0 is between two calls, with a grant in hand.
  for (let point = 0; point <= STORE_CALLS; point++) {
    const ids = await openGenerator({
      store: watched,
      namespace: "frozen",
      create: true,
      neverUsed: true,
      onDemand: true,
      maxLagMs,
    });
    let answers = 0;
    onAnswer = () => ++answers === point && freeze(ms);
    if (point === 0) {
      await ids.nextAsync();
      freeze(ms);
    }
    const { time } = ids.layout.decode(await ids.nextAsync());
    oldestMs = Math.max(oldestMs, thawedMs - time.getTime());
    onAnswer = () => {};
  }
}
answer({ freezes, oldestMs } satisfies Frozen);
await store.close();
