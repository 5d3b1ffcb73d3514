import net from "node:net";

/**
 * Sends this process's connections to each of these ports to another, as a router would. MongoDB's driver dials the
 * addresses that the members give for themselves, so no URL can lead it through a proxy.
 */
export function forwardPorts(ports: Readonly<Record<number, number>>): void {
  const { createConnection } = net;
  const forwarded = (options: net.TcpNetConnectOpts) =>
    createConnection({ ...options, port: ports[options.port] ?? options.port });
  Object.assign(net, { createConnection: forwarded });
}
