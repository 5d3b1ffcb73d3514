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

/** Stops `performance.now()` until the test ends, so that no limit by it passes. What it returns moves it on. */
export function takeTheClock() {
  const clock = vi.spyOn(performance, "now").mockReturnValue(performance.now());
  onTestFinished(() => clock.mockRestore());
  return (ms) => void clock.mockReturnValue(performance.now() + ms);
}

/** Lets fake time pass. */
export const pass = (ms) => vi.advanceTimersByTimeAsync(ms);
