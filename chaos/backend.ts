// The store under test, as the hosts reach it.
import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { type FaultProxy, startProxy } from "../test/support/proxy.ts";
import { SERVER_KINDS, type Server, type ServerKind, startServer } from "../test/support/servers.ts";

export type StoreKind = "file" | ServerKind;
export const STORE_KINDS: readonly StoreKind[] = ["file", ...SERVER_KINDS];

export interface Route {
  readonly url: string;
  /** Absent for the file store. */
  readonly proxy?: FaultProxy;
}

export interface Backend {
  readonly server?: Server;
  /** A URL for one host, with a proxy that only this host goes through. */
  route(): Promise<Route>;
  stop(): Promise<void>;
}

/** Those that can be leased. One more is spare. */
export const NODES = 3;
export const RESERVE_MS = 500;
const LAYOUT = "epoch=2020-01-01,tickMs=1,time=41,node=2,sequence=10";
const BIN = fileURLToPath(new URL("../dist/cli/bin.cjs", import.meta.url));

/** Starts a store and sets it up. The file store goes in `directory`. */
export async function openBackend(kind: StoreKind, directory: string): Promise<Backend> {
  if (kind === "file") {
    await init(directory);
    return { route: async () => ({ url: directory }), stop: async () => {} };
  }
  const server = await startServer(kind);
  const proxies: FaultProxy[] = [];
  const backend = {
    server,
    async route() {
      const proxy = await startProxy(server.url);
      proxies.push(proxy);
      return { url: `${proxy.url}?timeoutMs=1000`, proxy };
    },
    async stop() {
      await Promise.all(proxies.map((proxy) => proxy.close()));
      await server.stop();
    },
  };
  try {
    await init(`${server.url}?timeoutMs=30000`);
    return backend;
  } catch (error) {
    await backend.stop();
    throw error;
  }
}

function init(url: string): Promise<unknown> {
  const flags = ["--store", url, "--namespace", "default", "--layout", LAYOUT, "--leasable", `0-${NODES}`];
  return promisify(execFile)(process.execPath, [BIN, "init", ...flags, "--spare", "1"]);
}
