// The store under test, as the hosts reach it.

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { BIN } from "../test/support/paths.ts";
import { type FaultProxy, startProxy } from "../test/support/proxy.ts";
import { ALL_KINDS, type Server, type ServerKind, startServer } from "../test/support/servers.ts";

export type StoreKind = "file" | ServerKind;
export const STORE_KINDS: readonly StoreKind[] = ["file", ...ALL_KINDS];

/** The faults of all that lies between one host and the store. */
export type Network = Pick<FaultProxy, "cut" | "blackhole" | "restore" | "delay" | "dropReply">;

export interface Route {
  readonly url: string;
  /** Absent for the file store. */
  readonly proxy?: Network;
  /** For a replica set: each member's port, and that of the proxy before it. */
  readonly ports?: Readonly<Record<number, number>>;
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
const DEADLINE_MS = 1000;

const withTimeout = (url: string, ms: number) => `${url}${url.includes("?") ? "&" : "?"}timeoutMs=${ms}`;

/** Starts a store and sets it up. The file store goes in `directory`. */
export async function openBackend(kind: StoreKind, directory: string): Promise<Backend> {
  if (kind === "file") {
    await init(directory);
    return { route: async () => ({ url: directory }), stop: async () => {} };
  }
  const server = await startServer(kind, kind === "mongodb" ? { members: 3 } : {});
  const proxies: FaultProxy[] = [];
  async function proxyTo(url: string): Promise<FaultProxy> {
    const proxy = await startProxy(url);
    proxies.push(proxy);
    return proxy;
  }
  const backend = {
    server,
    async route() {
      if (server.members.length === 1) {
        const proxy = await proxyTo(server.url);
        return { url: withTimeout(proxy.url, DEADLINE_MS), proxy };
      }
      const each = new Map<number, FaultProxy>();
      for (const { port } of server.members) each.set(port, await proxyTo(`127.0.0.1:${port}`));
      const ports = Object.fromEntries([...each].map(([port, proxy]) => [port, proxy.port]));
      return { url: withTimeout(server.url, DEADLINE_MS), proxy: together([...each.values()]), ports };
    },
    async stop() {
      await Promise.all(proxies.map((proxy) => proxy.close()));
      await server.stop();
    },
  };
  try {
    await init(withTimeout(server.url, 30_000));
    return backend;
  } catch (error) {
    await backend.stop();
    throw error;
  }
}

function together(proxies: readonly FaultProxy[]): Network {
  const all = (act: (proxy: FaultProxy) => void) => void proxies.map(act);
  return {
    cut: () => all((proxy) => proxy.cut()),
    blackhole: () => all((proxy) => proxy.blackhole()),
    restore: () => all((proxy) => proxy.restore()),
    delay: (ms) => all((proxy) => proxy.delay(ms)),
    dropReply: (matches) => Promise.race(proxies.map((proxy) => proxy.dropReply(matches))),
  };
}

function init(url: string): Promise<unknown> {
  const flags = ["--store", url, "--namespace", "default", "--layout", LAYOUT, "--leasable", `0-${NODES}`];
  return promisify(execFile)(process.execPath, [BIN, "init", ...flags, "--spare", "1", "--never-used"]);
}
