// Waits that end: by a deadline, or when the caller gives up.
import { checkInteger, checkOptions, checkSignal } from "./check.ts";
import { GraupelError } from "./errors.ts";
import type { Runtime } from "./runtime.ts";

/** The options of any call that waits. */
export interface CallOptions {
  /** Ends the wait with `ABORTED`. */
  readonly signal?: AbortSignal | undefined;
}

const MAX_TIMEOUT_MS = 86_400_000;

/** A `timeoutMs` of 0 asks for one try. It cannot be a deadline, so each store call of that try has this long. */
export const ONE_TRY_CALL_MS = 1000;

/** Resolves a `timeoutMs` option. */
export function checkTimeout(timeoutMs = 60_000): number {
  return checkInteger("timeoutMs", timeoutMs, 0, MAX_TIMEOUT_MS);
}

/** The signal in the options of a call. @throws `INVALID_ARGUMENT`, and `ABORTED` if it has fired. */
export function signalOf(call: string, options: CallOptions | undefined): AbortSignal | undefined {
  const signal = options === undefined ? undefined : checkSignal(checkOptions(call, options, ["signal"]).signal);
  if (signal?.aborted) throw aborted(signal);
  return signal;
}

export function aborted(signal: AbortSignal): GraupelError {
  return new GraupelError("ABORTED", "The call was aborted through its signal.", { cause: signal.reason });
}

/** Resolves after `ms`, and keeps the process alive meanwhile. */
export function sleep(runtime: Runtime, ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    if (signal?.aborted) return reject(aborted(signal));
    const onAbort = () => {
      cancel();
      reject(aborted(signal as AbortSignal));
    };
    const cancel = runtime.setTimer(ms, () => {
      signal?.removeEventListener("abort", onAbort);
      resolve();
    });
    signal?.addEventListener("abort", onAbort, { once: true });
  });
}

export interface Deadline extends CallOptions {
  readonly timeoutMs: number;
  readonly timedOut: () => GraupelError;
}

/**
 * Settles as `work` does, unless the deadline passes or the signal fires first. Then it rejects at once, whether or
 * not `work` heeds the signal that it is given. The timer keeps the process alive, so no `await` ends in a silent exit.
 */
export function withDeadline<T>(
  runtime: Runtime,
  { timeoutMs, timedOut, signal }: Deadline,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  return new Promise((resolve, reject) => {
    if (signal?.aborted) return reject(aborted(signal));
    const controller = new AbortController();
    const finish = () => {
      cancel();
      signal?.removeEventListener("abort", onAbort);
    };
    const giveUp = (error: GraupelError) => {
      finish();
      reject(error);
      controller.abort(error);
    };
    const onAbort = () => giveUp(aborted(signal as AbortSignal));
    const cancel = Number.isFinite(timeoutMs) ? runtime.setTimer(timeoutMs, () => giveUp(timedOut())) : () => {};
    signal?.addEventListener("abort", onAbort, { once: true });
    new Promise<T>((start) => start(work(controller.signal))).finally(finish).then(resolve, reject);
  });
}

/** The pause before the next try: doubles from `firstMs` to `maxMs`, less up to half, so that a fleet spreads out. */
export function backoffMs(runtime: Runtime, failures: number, firstMs: number, maxMs: number): number {
  return Math.min(firstMs * 2 ** (failures - 1), maxMs) * (1 - runtime.random() / 2);
}
