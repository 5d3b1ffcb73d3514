import { secureRandom } from "./secure-random.ts";

/**
 * All that generators, leases and sequences take from the world, besides the store.
 * The simulator supplies its own, and so runs the very code that ships.
 */
export interface Runtime {
  /** Unix milliseconds. May step either way at any moment. */
  readonly wallMs: () => number;
  /** Never steps, but may stand still while the host is suspended. */
  readonly monotonicMs: () => number;
  /** Calls back once and returns how to cancel. A `background` timer does not keep the process alive. */
  readonly setTimer: (ms: number, callback: () => void, background?: boolean) => () => void;
  /** Calls back as soon as the running code yields. */
  readonly afterYield: (callback: () => void) => void;
  /** Blocks the thread. Returns at once on a thread that may not block. */
  readonly block: (ms: number) => void;
  /** In [0, 1). For jitter and spread: uniqueness never rests on it. */
  readonly random: () => number;
  /** Text that no other write, by any process, has carried. */
  readonly nonce: () => string;
}

let neverNotified: Int32Array | undefined;

/** The real world. Globals are looked up at each call, so that fake timers installed later take effect. */
export const systemRuntime: Runtime = {
  wallMs: () => Date.now(),
  monotonicMs: () => performance.now(),
  setTimer(ms, callback, background) {
    // What is left of a deadline can be below zero, and Node.js 24 would print a warning for that.
    const timer = setTimeout(callback, Math.max(ms, 0));
    if (background) timer.unref?.();
    return () => clearTimeout(timer);
  },
  // Not queueMicrotask, which fake timers replace.
  afterYield: (callback) => void Promise.resolve().then(callback),
  block(ms) {
    try {
      neverNotified ??= new Int32Array(new SharedArrayBuffer(4));
      Atomics.wait(neverNotified, 0, 0, ms);
    } catch {
      // A browser's main thread and workerd forbid blocking.
    }
  },
  random: () => Math.random(),
  // From the kernel each time: clones of one VM snapshot would replay any state, and take each other's writes for their own.
  nonce() {
    const words = new Int32Array(4);
    secureRandom(words.length)(words);
    return Array.from(words, (word) => (word >>> 0).toString(16).padStart(8, "0")).join("");
  },
};

export function pickAtRandom<Item>(runtime: Runtime, items: readonly Item[]): Item {
  return items[Math.floor(runtime.random() * items.length)] as Item;
}
