import { type Runtime, systemRuntime } from "../core/runtime.ts";

/**
 * A timer of 1 ms fires up to a millisecond late, and the IDs of each tick that it sleeps through are lost. So a server
 * whose tick is full looks at the clock in each round of the event loop, and serves its other callers in between.
 */
export const promptRuntime: Runtime = {
  ...systemRuntime,
  setTimer(ms, callback, background) {
    if (ms > 1 || background) return systemRuntime.setTimer(ms, callback, background);
    const startMs = Date.now();
    // The second clock is for a wall clock that stands still.
    const latestMs = performance.now() + ms;
    const check = () => {
      if (Date.now() !== startMs || performance.now() >= latestMs) callback();
      else immediate = setImmediate(check);
    };
    let immediate = setImmediate(check);
    return () => clearImmediate(immediate);
  },
};
