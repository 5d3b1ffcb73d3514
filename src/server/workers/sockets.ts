// The sockets that the primary binds and its workers inherit. The primary never accepts from one, so no connection
// passes through it. It holds them so that the address, and the connections that wait there, outlast any worker.
import net, { type AddressInfo } from "node:net";
import { getSystemErrorName } from "node:util";
import { GraupelError } from "../../core/errors.ts";
import { bind, urlOf } from "../listener.ts";
import type { Endpoint } from "../settings.ts";

export interface SharedSocket {
  readonly url: string;
  readonly fd: number;
  /** Closes the primary's copy, and removes a Unix socket's file. */
  close(): void;
}

type BindOnly = (address: string, port: number, family: number) => Omit<SharedSocket, "url"> | number;

/**
 * Node has no documented way to bind without accepting. This is the function that `node:cluster` does it with.
 * That module would not do: it gives up the address with its last worker, and ends an orphan before it can close.
 */
const bindOnly = (net as { _createServerHandle?: BindOnly })._createServerHandle;

export function canShareSockets(): boolean {
  return bindOnly !== undefined && process.versions.deno === undefined && process.platform !== "win32";
}

/** @throws `LISTEN_FAILED` */
export async function shareSocket(scheme: string, endpoint: Endpoint): Promise<SharedSocket> {
  // A trial settles the host's address and a port of 0, clears a stale socket file, and words a refusal.
  const server = net.createServer((socket) => socket.destroy());
  await bind(server, endpoint);
  const url = urlOf({ server, scheme }, endpoint);
  const { address, port } =
    "path" in endpoint ? { address: endpoint.path, port: -1 } : (server.address() as AddressInfo);
  server.close();

  const handle = (bindOnly as BindOnly)(address, port, "path" in endpoint ? -1 : net.isIP(address));
  if (typeof handle !== "number") return { url, fd: handle.fd, close: () => handle.close() };
  throw new GraupelError("LISTEN_FAILED", `Cannot listen on ${url}: ${getSystemErrorName(handle)}.`);
}
