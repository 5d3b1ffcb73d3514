// Ports on loopback: how to reserve one, and how to ask what serves on it.
import { createSocket } from "node:dgram";
import { type EventEmitter, once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { connect as connectTls } from "node:tls";

/** A port that clients connect to. */
export interface Endpoint {
  readonly port: number;
  /** Present if the port speaks TLS from the first byte. */
  readonly certFile?: string;
}

const HOST = "127.0.0.1";

/**
 * A TCP port that no other caller gets, in any process, until this process ends: not even while its server is down.
 * The lock is the UDP port of the same number. Ports come from below the range that outgoing connections take.
 */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = 10_000 + Math.floor(Math.random() * 22_000);
    const lock = createSocket("udp4").bind(port, HOST).unref();
    if ((await binds(lock)) && (await isUnused(port))) return port;
    lock.close();
  }
}

async function isUnused(port: number): Promise<boolean> {
  const probe = createServer().listen(port, HOST);
  if (!(await binds(probe))) return false;
  await once(probe.close(), "close");
  return true;
}

async function binds(socket: EventEmitter): Promise<boolean> {
  try {
    await once(socket, "listening");
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EADDRINUSE") return false;
    throw error;
  }
}

function dial({ port, certFile }: Endpoint): Socket {
  if (certFile === undefined) return connect(port, HOST);
  // Some tests give a server a certificate for another host on purpose.
  return connectTls({ port, host: HOST, ca: readFileSync(certFile), checkServerIdentity: () => undefined });
}

/** Sends text, and resolves with the reply once it matches. */
export function ask(endpoint: Endpoint, request: string, expected: RegExp): Promise<string> {
  return new Promise((resolve, reject) => {
    let reply = "";
    const socket = dial(endpoint).setTimeout(2000, () => socket.destroy());
    socket.on("error", reject).on("close", () => reject(new Error(`Port ${endpoint.port} answered: ${reply}`)));
    socket.on("data", (chunk) => {
      reply += chunk;
      if (!expected.test(reply)) return;
      resolve(reply);
      socket.destroy();
    });
    socket.write(request);
  });
}
