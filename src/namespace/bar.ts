// A bar is a time in which a namespace grants nothing new, and whose end is known.
import { type ErrorCode, GraupelError } from "../core/errors.ts";

const bars = new WeakSet<object>();

export function barError(code: ErrorCode, message: string, retryAfterMs: number): GraupelError {
  const error = new GraupelError(code, message, { retryAfterMs });
  bars.add(error);
  return error;
}

/** Whether waiting for its `retryAfterMs` is all that an error needs. */
export function isBar(error: GraupelError): boolean {
  return bars.has(error);
}

export function showStartWait(namespace: string, wait: string): string {
  return `Namespace "${namespace}" is new, or its server has started again, so it gives out nothing new for another ${wait}. In that time, any client that it may have forgotten shows itself.`;
}
