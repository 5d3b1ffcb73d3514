// The `graupel/client` entry: IDs from one or more sidecars.
import { checkInteger, checkOptions } from "../core/check.ts";
import { systemRuntime } from "../core/runtime.ts";
import type { ClientOptions, IdClient, Prefetch } from "./api.ts";
import { Client } from "./client.ts";
import { Failover } from "./failover.ts";
import { checkToken, MAX_COUNT } from "./protocol.ts";
import { connectTo, parseUrls } from "./remote.ts";

export type { ClientOptions, IdClient, Prefetch } from "./api.ts";

const OPTIONS: readonly (keyof ClientOptions)[] = ["urls", "token", "ca", "timeoutMs", "attemptTimeoutMs", "prefetch"];
const MAX_MS = 86_400_000;

/**
 * A client of `graupel serve`. It connects on its first call, merges concurrent calls into one request, and moves on to
 * the next server when one fails. Share one in a process.
 * @throws `INVALID_ARGUMENT`, `INVALID_URL`
 */
export function createClient(options: ClientOptions): IdClient {
  checkOptions("createClient", options, OPTIONS);
  const { urls, token, ca, timeoutMs = 10_000, attemptTimeoutMs = 1000, prefetch } = options;
  const access = {
    token: token === undefined ? undefined : checkToken(token),
    ca,
    timeoutMs: checkInteger("attemptTimeoutMs", attemptTimeoutMs, 1, MAX_MS),
  };
  const remotes = parseUrls(urls).map((url) => connectTo(url, access));
  return new Client(new Failover(remotes, systemRuntime), systemRuntime, {
    timeoutMs: checkInteger("timeoutMs", timeoutMs, 1, MAX_MS),
    ...(prefetch === undefined ? { count: 0, maxAgeMs: 0 } : resolvePrefetch(prefetch)),
  });
}

function resolvePrefetch(prefetch: Prefetch): { count: number; maxAgeMs: number } {
  const { count, maxAgeMs = 1000 } = checkOptions("prefetch", prefetch, ["count", "maxAgeMs"]);
  return {
    count: checkInteger("prefetch.count", count, 1, MAX_COUNT),
    maxAgeMs: checkInteger("prefetch.maxAgeMs", maxAgeMs, 1, MAX_MS),
  };
}
