import { isUtf8 } from "node:buffer";
import type { IncomingMessage } from "node:http";
import { invalid } from "../../core/check.ts";
import { GraupelError } from "../../core/errors.ts";
import { show } from "../../core/show.ts";
import { MAX_MESSAGE_BYTES } from "../limits.ts";

export type Parameters = Record<string, unknown>;

function hasBody({ headers }: IncomingMessage): boolean {
  return headers["transfer-encoding"] !== undefined || (headers["content-length"] ?? "0") !== "0";
}

/** The query and the JSON body as one object. A name that is unknown, or given twice, is refused. */
export function readParameters(request: IncomingMessage, known: readonly string[]): Parameters | Promise<Parameters> {
  const query = parseQuery(request.url as string);
  if (!hasBody(request)) return collect(query, known);
  return readBody(request).then((body) => collect([...query, ...parseBody(body)], known));
}

/** An array in a body, or text with commas, which neither an ID nor a token has. */
export function parseList(name: string, value: unknown): unknown[] {
  const list = typeof value === "string" && value !== "" ? value.split(",") : value;
  if (Array.isArray(list)) return list;
  throw invalid(name, value, "a JSON array, or values with commas between them");
}

function collect(entries: Iterable<[string, unknown]>, known: readonly string[]): Parameters {
  const parameters: Parameters = {};
  for (const [name, value] of entries) {
    if (!known.includes(name))
      throw misuse(`There is no parameter ${show(name)} here. There are: ${known.join(", ")}.`);
    if (name in parameters) throw misuse(`The parameter ${name} is given twice.`);
    parameters[name] = value;
  }
  return parameters;
}

function misuse(message: string): GraupelError {
  return new GraupelError("INVALID_ARGUMENT", message);
}

function parseQuery(url: string): Iterable<[string, string]> {
  if (!url.includes("?")) return [];
  const query = url.slice(url.indexOf("?"));
  try {
    // URLSearchParams would turn all bad bytes into one character, and two scopes into one.
    decodeURIComponent(query);
  } catch {
    throw misuse("The query must be percent-encoded UTF-8.");
  }
  return new URLSearchParams(query);
}

/** Whatever the content type says, since `curl -d` calls JSON a form. */
function parseBody(body: Buffer): [string, unknown][] {
  if (body.length === 0) return [];
  try {
    const value: unknown = isUtf8(body) ? JSON.parse(body.toString()) : null;
    if (typeof value === "object" && value !== null && !Array.isArray(value)) return Object.entries(value);
  } catch {
    // Refused below.
  }
  throw misuse(`The body must be a JSON object in UTF-8, such as {"count":10}.`);
}

/** Thrown with the body still unread, so its reply must close the connection. */
export const BODY_TOO_LARGE: GraupelError = new GraupelError(
  "LIMIT_EXCEEDED",
  `A body may have at most ${MAX_MESSAGE_BYTES} bytes.`,
);

function readBody(request: IncomingMessage): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    if (Number(request.headers["content-length"]) > MAX_MESSAGE_BYTES) throw BODY_TOO_LARGE;
    const chunks: Buffer[] = [];
    let bytes = 0;
    request.on("data", (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes <= MAX_MESSAGE_BYTES) chunks.push(chunk);
      else reject(BODY_TOO_LARGE);
    });
    request.on("end", () => resolve(Buffer.concat(chunks)));
    request.on("error", () => reject(misuse("The request was cut short.")));
  });
}
