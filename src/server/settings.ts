import { BlockList, isIPv6 } from "node:net";
import { createSecureContext } from "node:tls";
import { checkToken } from "../client/protocol.ts";
import { checkBoolean, checkFunction, checkInteger, checkName, checkOptions, invalid } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import { guardListener } from "../core/events.ts";
import { messageOf, show } from "../core/show.ts";
import { createTokens } from "../mask/tokens.ts";
import { resolveAfterFailover } from "../sequence/skip.ts";
import type { GeneratorOptions } from "../snowflake/api.ts";
import { GENERATOR_OPTIONS } from "../snowflake/open.ts";
import type { SequenceMode, ServerEvent, ServerOptions } from "./api.ts";
import { MAX_STALL_MS } from "./limits.ts";
import { type ScopeAllowance, scopeAllowance } from "./new-scopes.ts";
import type { Keys } from "./token-codec.ts";
import { type TokenCheck, tokenCheck } from "./tokens.ts";

export interface Tls {
  readonly cert: Buffer;
  readonly key: Buffer;
}

/** Where one protocol listens. */
export type Endpoint = (
  | { readonly host: string; readonly port: number; readonly tls: Tls | undefined }
  | { readonly path: string; readonly tls?: undefined }
) & {
  /** Set in a worker, whose primary has bound the socket already. */
  readonly shared?: true;
};

/** `ServerOptions`, checked and with their defaults. */
export interface ServerSettings {
  readonly generator: GeneratorOptions;
  readonly namespace: string;
  readonly http: Endpoint;
  readonly resp: Endpoint | undefined;
  /** Absent when callers need no token. */
  readonly isToken: TokenCheck | undefined;
  readonly allowAnonymous: boolean;
  readonly keys: Keys | undefined;
  readonly sequences: ReadonlyMap<string, SequenceMode>;
  readonly afterFailover: ServerOptions["afterFailover"];
  readonly maxNewScopes: number;
  readonly mayStartScope: ScopeAllowance;
  readonly maxConnections: number;
  readonly idleMs: number;
  readonly stallMs: number;
  readonly drainMs: number;
  readonly logRequests: boolean;
  readonly emit: (event: ServerEvent) => void;
  /** In one of several workers, the metrics of them all. */
  readonly scrapeWorkers?: () => Promise<string>;
}

const DEFAULT_PORT = 7669;
const MAX_TOKENS = 8;
/** The least that any system allows. Node cuts a longer path short without a word. */
const MAX_SOCKET_PATH_BYTES = 103;

const OPTIONS: readonly (keyof ServerOptions)[] = [
  ...(["host", "port", "socket", "respPort", "respSocket", "tokens", "allowAnonymous", "tls"] as const),
  ...(["key", "oldKeys"] as const),
  ...(["sequences", "afterFailover", "maxNewScopes", "maxConnections", "idleMs", "drainMs", "logRequests"] as const),
  ...GENERATOR_OPTIONS.filter((name) => name !== "onDemand"),
];

export function resolveSettings(options: ServerOptions): ServerSettings {
  const {
    host = "127.0.0.1",
    port,
    socket,
    respPort,
    respSocket,
    tokens,
    allowAnonymous = false,
    tls,
    key,
    oldKeys,
    sequences = {},
    afterFailover,
    maxNewScopes = 0,
    maxConnections = 10_000,
    idleMs = 300_000,
    drainMs = 0,
    logRequests = false,
    onEvent,
    ...generator
  } = checkOptions("openServer", options, OPTIONS);

  if (typeof host !== "string" || host === "") throw invalid("host", host, "an address or a host name");
  const network = { host, tls: tls === undefined ? undefined : resolveTls(tls) };
  const settings: ServerSettings = {
    // A turn of the event loop is microseconds, so one reading of the clock can serve a whole pipeline.
    generator: { ...generator, coarseClock: generator.coarseClock ?? true },
    namespace: generator.namespace ?? "default",
    http: resolveEndpoint("HTTP", network, port, socket) ?? { ...network, port: DEFAULT_PORT },
    resp: resolveEndpoint("The Redis protocol", network, respPort, respSocket),
    isToken: tokens === undefined ? undefined : tokenCheck(resolveTokens(tokens)),
    allowAnonymous: checkBoolean("allowAnonymous", allowAnonymous),
    keys: key === undefined && oldKeys === undefined ? undefined : checkKeys({ key, oldKeys } as Keys),
    sequences: resolveSequences(sequences),
    afterFailover: resolveAfterFailover(afterFailover) === undefined ? undefined : afterFailover,
    maxNewScopes: checkInteger("maxNewScopes", maxNewScopes, 0, Number.MAX_SAFE_INTEGER),
    mayStartScope: scopeAllowance(maxNewScopes),
    maxConnections: checkInteger("maxConnections", maxConnections, 1, 1_000_000),
    idleMs: checkInteger("idleMs", idleMs, 1000, 86_400_000),
    stallMs: Math.min(idleMs, MAX_STALL_MS),
    drainMs: checkInteger("drainMs", drainMs, 0, 600_000),
    logRequests: checkBoolean("logRequests", logRequests),
    emit: guardListener(checkFunction("onEvent", onEvent)),
  };

  if (tokens !== undefined && allowAnonymous) throw misuse("Give a token or allow anonymous callers, not both.");
  if (key !== undefined && allowAnonymous) {
    throw misuse(
      "With a key, anonymous callers could decode and forge every opaque token. Give callers a token (GRAUPEL_TOKEN, --token-file or tokens), or leave out the key (GRAUPEL_KEY, --key-file or key).",
    );
  }
  if (tokens === undefined && !allowAnonymous && !isLoopback(host)) {
    throw misuse(
      `Other hosts can reach ${show(host)}, so callers need a token. Give one (GRAUPEL_TOKEN, --token-file or tokens), or go without (--allow-anonymous or allowAnonymous).`,
    );
  }
  if (tls !== undefined && (settings.http.tls ?? settings.resp?.tls) === undefined) {
    throw misuse("TLS is for ports, and this server would listen on Unix sockets alone.");
  }
  return settings;
}

function misuse(message: string): GraupelError {
  return new GraupelError("INVALID_ARGUMENT", message);
}

function resolveEndpoint(
  subject: string,
  network: { host: string; tls: Tls | undefined },
  port: number | undefined,
  path: string | undefined,
): Endpoint | undefined {
  if (port !== undefined && path !== undefined) throw misuse(`${subject} takes a port or a socket, not both.`);
  if (port !== undefined) return { ...network, port: checkInteger("A port", port, 0, 65_535) };
  if (path === undefined) return undefined;
  if (typeof path === "string" && path !== "" && Buffer.byteLength(path) <= MAX_SOCKET_PATH_BYTES) return { path };
  throw invalid("A socket", path, `a path of 1 to ${MAX_SOCKET_PATH_BYTES} bytes`);
}

function resolveTokens(tokens: readonly string[]): string[] {
  if (Array.isArray(tokens) && tokens.length >= 1 && tokens.length <= MAX_TOKENS) return tokens.map(checkToken);
  throw misuse(`tokens must be a list of 1 to ${MAX_TOKENS}. Is the variable or the file that holds them empty?`);
}

/** So that a bad key fails the start, and not the first call. */
function checkKeys(keys: Keys): Keys {
  createTokens({ ...keys, prefix: "any" });
  return keys;
}

function resolveTls(option: NonNullable<ServerOptions["tls"]>): Tls {
  const { cert, key } = checkOptions("tls", option, ["cert", "key"]);
  if (!cert?.length || !key?.length) throw misuse("TLS needs both a certificate and its key, in PEM.");
  try {
    const tls = { cert: Buffer.from(cert), key: Buffer.from(key) };
    createSecureContext(tls);
    return tls;
  } catch (error) {
    throw misuse(`The TLS certificate and key must be a matching pair, in PEM: ${messageOf(error)}`);
  }
}

function resolveSequences(sequences: Readonly<Record<string, SequenceMode>>): Map<string, SequenceMode> {
  if (typeof sequences !== "object" || sequences === null || Array.isArray(sequences)) {
    throw invalid("sequences", sequences, `an object such as { orders: "block", tickets: "strict" }`);
  }
  for (const [name, mode] of Object.entries(sequences)) {
    checkName("A sequence's name", name);
    if (mode !== "block" && mode !== "strict") throw invalid(`The mode of ${show(name)}`, mode, "block or strict");
  }
  return new Map(Object.entries(sequences));
}

function isLoopback(host: string): boolean {
  const loopback = new BlockList();
  loopback.addSubnet("127.0.0.0", 8);
  loopback.addAddress("::1", "ipv6");
  return host === "localhost" || loopback.check(host, isIPv6(host) ? "ipv6" : "ipv4");
}
