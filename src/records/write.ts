// The rule of the whole protocol: a range is ours only when the very bytes that we sent were acknowledged, or read back.
import { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { FORMAT_VERSION, type Stored } from "./record.ts";
import { get, type Steps, swap } from "./steps.ts";

/** One swap, fixed to the byte, so that it can be sent any number of times and land at most once. */
export interface Write<Body> {
  readonly key: string;
  readonly expected: string | undefined;
  readonly next: Stored<Body>;
}

export type Outcome = { readonly ours: true } | { readonly ours: false; readonly found: string | undefined };

/** The nonce makes these bytes unlike any others, so reading them back proves that they are ours. */
export function prepareWrite<Body extends object>(
  key: string,
  previous: Stored<unknown> | undefined,
  body: Body,
  runtime: Runtime,
): Write<Body> {
  const record = { ...body, v: FORMAT_VERSION, rev: (previous?.record.rev ?? 0) + 1, nonce: runtime.nonce() };
  return { key, expected: previous?.bytes, next: { record, bytes: JSON.stringify(record) } };
}

/**
 * Sends a write and learns its fate. If this throws, the fate is unknown and the write may still land:
 * send the same one again before any other to its key.
 */
export function* send(write: Write<unknown>): Steps<Outcome> {
  if (yield* swap(write.key, write.expected, write.next.bytes)) return { ours: true };
  // A refusal can be the answer to a resend of our own success.
  const found = yield* get(write.key);
  if (found === write.next.bytes) return { ours: true };
  if (found !== write.expected) return { ours: false, found };
  throw new GraupelError(
    "STORE_UNAVAILABLE",
    `The store refused a swap on "${write.key}", yet shows the value expected.`,
  );
}
