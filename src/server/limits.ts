// What callers can ask of a server. docs/sidecar.md states those that refuse a caller.

export { MAX_COUNT } from "../client/protocol.ts";

/** Values that one INCRBY takes. Its reply is one integer, whatever the count. */
export const MAX_INCREMENT = 1_000_000_000;
/** IDs or tokens in one call to encode or decode. With the longest prefix they still fit in one message. */
export const MAX_CONVERSIONS = 200;
/** An HTTP request's line and headers, its body, or one Redis command. */
export const MAX_MESSAGE_BYTES = 16_384;
/** Redis commands that one connection has under way. */
export const MAX_RESP_PIPELINE = 1024;
/** Sequences and scopes with calls under way. From there on, a connection has only its share of them. */
export const MAX_BUSY_COUNTERS = 64;
export const COUNTERS_PER_CONNECTION = 4;
/** Reads of the store that ask whether a scope exists, at one time. */
export const MAX_LOOK_UPS = 16;
/** How long a scope waits for its turn among those. It leaves part of `MAX_WAIT_MS` to draw the values. */
export const MAX_LOOK_UP_WAIT_MS = 4000;
/** A request for more IDs than this is a batch, which waits its turn and may be refused. */
export const MAX_SMALL_COUNT = 64;
/** IDs and values in all the batches that are queued or being made. */
export const MAX_BATCH_IDS = 1_000_000;
/** Unread replies and pipelined requests, of all connections together. */
export const MAX_BUFFERED_BYTES: number = 32 * 2 ** 20;
/** What the objects of a Redis command that is under way count for. */
export const REQUEST_BYTES = 3072;
/** How long a connection that is about to be closed is given to send what it may have on the way. */
export const LINGER_MS = 500;
/** How long a call waits for a later tick or for the store. */
export const MAX_WAIT_MS = 5000;
/** How long a connection may spend on half a request, without logging in, or leaving its replies unread. */
export const MAX_STALL_MS = 10_000;
/** How often connections are checked against their time limits. */
export const SWEEP_MS = 500;
