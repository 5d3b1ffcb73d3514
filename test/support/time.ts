// Waiting in tests, by real timers and by fake ones.
import { onTestFinished, vi } from "vitest";

/** For `expect.poll`: only a guard against hangs. */
export const EVENTUALLY = { timeout: 90_000, interval: 20 };

/** Resolves to what `check` gives, once it no longer throws. */
export const eventually = (check) => vi.waitFor(check, EVENTUALLY);

/** Fakes the clock and the timers until the test ends. */
export function fakeTimers(options = undefined) {
  vi.useFakeTimers(options);
  onTestFinished(() => void vi.useRealTimers());
}

/** Lets fake time pass. */
export const pass = (ms) => vi.advanceTimersByTimeAsync(ms);
