// What HTTP replies hold, as plain data, and how they are written.
import { type OutgoingHttpHeaders, type ServerResponse, STATUS_CODES } from "node:http";
import type { ErrorCode, GraupelError } from "../../core/errors.ts";
import { type Batch, list, type Pieces } from "../listing.ts";

export interface Reply {
  readonly status: number;
  readonly type: string;
  readonly body: Pieces;
  readonly headers?: Readonly<Record<string, string>>;
}

export const JSON_TYPE = "application/json";
export const PROBLEM_TYPE = "application/problem+json";
const TEXT_TYPE = "text/plain; charset=utf-8";

const STATUSES: Partial<Record<ErrorCode, number>> = {
  INVALID_ARGUMENT: 400,
  INVALID_ID: 400,
  INVALID_LAYOUT: 400,
  INVALID_TOKEN: 400,
  UNKNOWN_KEY: 400,
  LIMIT_EXCEEDED: 400,
  UNAUTHORIZED: 401,
  NOT_FOUND: 404,
  COUNTER_EXHAUSTED: 409,
};

export function json(value: unknown): Reply {
  return { status: 200, type: JSON_TYPE, body: JSON.stringify(value) };
}

/** IDs, tokens and sequence values are letters, digits, `_` and `-`, so they need no escaping. */
export function oneId(id: string, accept?: string): Reply {
  return wantsText(accept)
    ? { status: 200, type: TEXT_TYPE, body: `${id}\n` }
    : { status: 200, type: JSON_TYPE, body: `{"id":"${id}"}` };
}

export function manyIds(ids: Batch, accept?: string, field = "ids"): Reply {
  if (ids.length === 0) return wantsText(accept) ? { status: 200, type: TEXT_TYPE, body: "" } : json({ [field]: [] });
  return wantsText(accept)
    ? { status: 200, type: TEXT_TYPE, body: list(ids, "", "\n", "\n") }
    : { status: 200, type: JSON_TYPE, body: list(ids, `{"${field}":["`, '","', '"]}') };
}

/** JSON wins a tie, since libraries that expect it, axios among them, accept `text/plain` too. */
function wantsText(accept: string | undefined): boolean {
  if (accept === undefined || !/text\/plain/i.test(accept)) return false;
  const ranges = accept.toLowerCase().replaceAll(/\s/g, "").split(",");
  const quality = (type: string) => {
    const range = ranges.find((each) => each.split(";")[0] === type);
    return range === undefined ? 0 : Number(/;q=([\d.]+)/.exec(range)?.[1] ?? 1);
  };
  return quality("text/plain") > quality(JSON_TYPE);
}

/** An RFC 9457 problem. Its `type` is `about:blank`, so its title is the status's; `code` tells problems apart. */
export function problem(error: GraupelError, status?: number, headers?: Record<string, string>): Reply {
  const { code, message: detail, retryable, retryAfterMs } = error;
  status ??= retryable ? 503 : (STATUSES[code] ?? 500);
  const title = STATUS_CODES[status];
  return {
    status,
    type: PROBLEM_TYPE,
    body: JSON.stringify({ type: "about:blank", title, status, detail, code, retryable, retryAfterMs }),
    headers: {
      ...(retryable && { "retry-after": String(Math.max(1, Math.ceil((retryAfterMs ?? 0) / 1000))) }),
      ...(status === 401 && { "www-authenticate": 'Bearer realm="graupel"' }),
      ...headers,
    },
  };
}

/** `last` tells the caller to take its next request elsewhere. */
export function send(response: ServerResponse, reply: Reply, last: boolean): void {
  response.writeHead(reply.status, headersOf(reply, last));
  if (typeof reply.body === "string") response.end(reply.body);
  else {
    for (const piece of reply.body.splice(0)) response.write(piece);
    response.end();
  }
}

/** A connection's last reply, for when Node has read no request and so has no response to write it with. */
export function serialize(reply: Reply): string {
  const headers = Object.entries(headersOf(reply, true)).map(([name, value]) => `${name}: ${value}\r\n`);
  return `HTTP/1.1 ${reply.status} ${STATUS_CODES[reply.status]}\r\n${headers.join("")}\r\n${reply.body}`;
}

function headersOf({ type, body, headers }: Reply, last: boolean): OutgoingHttpHeaders {
  const head: OutgoingHttpHeaders = {
    "content-type": type,
    "content-length":
      typeof body === "string" ? Buffer.byteLength(body) : body.reduce((sum, piece) => sum + piece.length, 0),
    "cache-control": "no-store",
  };
  if (headers !== undefined) Object.assign(head, headers);
  if (last) head.connection = "close";
  return head;
}
