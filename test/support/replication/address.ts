// A port on loopback that leads to one server after another, as a virtual address does.
import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import { freePort } from "../servers/ports.ts";

export interface VirtualAddress {
  readonly port: number;
  /** Resets every connection. New ones go to this port, or with `undefined` are reset too. */
  leadTo(port: number | undefined): void;
  close(): Promise<void>;
}

export async function openVirtualAddress(): Promise<VirtualAddress> {
  const sockets = new Set<Socket>();
  let target: number | undefined;

  function forward(from: Socket, to: Socket): void {
    sockets.add(from);
    from.on("error", () => to.destroy()).on("close", () => sockets.delete(from));
    from.pipe(to);
  }

  const server = createServer({ noDelay: true }, (client) => {
    if (target === undefined) return void client.destroy();
    const upstream = connect({ port: target, host: "127.0.0.1", noDelay: true });
    forward(client, upstream);
    forward(upstream, client);
  });
  const port = await freePort();
  await once(server.listen(port, "127.0.0.1"), "listening");

  function leadTo(next: number | undefined): void {
    target = next;
    for (const socket of sockets) socket.destroy();
  }

  return {
    port,
    leadTo,
    async close() {
      leadTo(undefined);
      await new Promise((resolve) => server.close(resolve));
    },
  };
}
