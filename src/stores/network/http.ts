// What the stores that speak HTTP share.
import type { ConnectionLifetime } from "./lifetime.ts";

/** The server's clock. Its `Date` header has whole seconds, and within that second this host's clock is the best guess. */
export function timeOf(date: string | undefined): number {
  const ms = Date.parse(date ?? "");
  if (Number.isNaN(ms)) throw new Error("The reply has no Date header");
  return Math.min(Math.max(Date.now(), ms), ms + 999);
}

/** Makes a request, with a signal that fires if the connection ends first. */
export function requestWithin<T>(lifetime: ConnectionLifetime, send: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  const cancel = lifetime.onEnd(() => controller.abort());
  return send(controller.signal).finally(cancel);
}
