// One server, and one request to it.
import * as http from "node:http";
import * as https from "node:https";
import { urlToHttpOptions } from "node:url";
import { invalid } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import { showDuration } from "../core/show.ts";
import { ORIGIN_HEADER } from "./protocol.ts";
import { readIds } from "./reply.ts";

export interface Remote {
  /** Safe to show. */
  readonly url: string;
  /** The words of `ORIGIN_HEADER` in its latest IDs. There are none before the first, or if it sent none. */
  readonly origins: readonly string[];
  /** Exactly `count` valid IDs, or a rejection within the time allowed. It does not keep the process alive. */
  fetch(count: number): Promise<bigint[]>;
  close(): void;
}

export interface Access {
  readonly token: string | undefined;
  readonly ca: string | Uint8Array | undefined;
  readonly timeoutMs: number;
}

const MAX_SERVERS = 64;
/** The longest batch is 220 kB. */
const MAX_REPLY_BYTES = 1 << 20;

export function parseUrls(urls: string | readonly string[] | undefined): string[] {
  const list: unknown = typeof urls === "string" ? urls.split(",").map((url) => url.trim()) : urls;
  if (Array.isArray(list) && list.length >= 1 && list.length <= MAX_SERVERS) return list.map(checkUrl);
  const hint = urls === undefined ? " It is undefined: is its environment variable set?" : "";
  throw new GraupelError("INVALID_ARGUMENT", `urls must be 1 to ${MAX_SERVERS} servers' URLs.${hint}`);
}

/** The refusal leaves out the URL, which may hold a password. */
function checkUrl(url: unknown, index: number): string {
  if (typeof url === "string" && /^(?:unix:\/.|https?:\/\/[^@?#]+$)/.test(url) && URL.canParse(url)) return url;
  throw new GraupelError(
    "INVALID_URL",
    `URL ${index + 1} must be http://host:port, https://host:port or unix:/path, with no password or query. A token goes in the option token.`,
  );
}

export function connectTo(url: string, { token, ca, timeoutMs }: Access): Remote {
  if (ca !== undefined && typeof ca !== "string" && !(ca instanceof Uint8Array)) throw invalid("ca", ca, "PEM text");
  const socketPath = url.startsWith("unix:") ? url.slice("unix:".length) : undefined;
  // Parsed once, since that is a tenth of a call's time.
  const base = new URL(socketPath === undefined ? url : "http://localhost");
  const { hostname, port } = urlToHttpOptions(base);
  const path = `${base.pathname.replace(/\/+$/, "")}/v1/ids?count=`;
  const { Agent, request } = base.protocol === "https:" ? https : http;
  const agent = new Agent({ keepAlive: true, ca: ca === undefined ? undefined : Buffer.from(ca) });
  const headers = token ? { authorization: `Bearer ${token}` } : {};

  const exchange = (count: number) =>
    new Promise<[incoming: http.IncomingMessage, body: string]>((resolve, reject) => {
      // POST, so that no cache on the way can answer twice with the same IDs.
      const options = { method: "POST", agent, hostname, port, socketPath, path: path + count, headers };
      const outgoing = request(options, (incoming) => {
        let body = "";
        incoming.setEncoding("utf8").on("error", reject);
        incoming.on("data", (text: string) => {
          body += text;
          if (body.length > MAX_REPLY_BYTES) giveUp(`its reply is over ${MAX_REPLY_BYTES} bytes`);
        });
        incoming.on("end", () => resolve([incoming, body]));
      });
      const giveUp = (reason: string) => {
        reject(new Error(reason));
        outgoing.destroy();
      };
      const timer = setTimeout(giveUp, timeoutMs, `no answer in ${showDuration(timeoutMs)}`).unref();
      outgoing.on("socket", (socket) => socket.unref());
      outgoing.on("close", () => clearTimeout(timer));
      outgoing.on("error", reject).end();
    });

  let origins: string[] = [];
  return {
    url,
    get origins() {
      return origins;
    },
    async fetch(count) {
      const [{ statusCode, headers }, body] = await exchange(count);
      const ids = readIds(statusCode as number, body, count);
      origins = `${headers[ORIGIN_HEADER] ?? ""}`.split(" ").filter(Boolean);
      return ids;
    },
    close: () => agent.destroy(),
  };
}
