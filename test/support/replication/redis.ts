// Redis with its default persistence, in the two set-ups that lose writes: under Sentinel, and alone.
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import type { ReplicatedStore } from "../replication.ts";
import {
  command,
  cutReplica,
  DEFAULT_PERSISTENCE,
  forbidDemotion,
  PROMPT_SYNC,
  replicaCaughtUp,
  waitUntil,
} from "../servers/redis-admin.ts";
import { MASTER_NAME, startSentinels } from "../servers/redis-sentinel.ts";
import { type Server, startServer } from "../servers.ts";

export interface ReplicatedRedis extends ReplicatedStore {
  /** For the release, which knows no Sentinel: a `redis://` URL of the present primary, with `allowDataLoss=true`. */
  readonly plainUrl: string;
}

const ARGS = [...DEFAULT_PERSISTENCE, ...PROMPT_SYNC];

/** A primary, a replica and three sentinels. Swaps can wait for the replica with no set-up. */
export async function startRedisUnderSentinel(): Promise<ReplicatedRedis> {
  const started: { stop(): Promise<void> }[] = [];
  const stop = async () => void (await Promise.all(started.map((part) => part.stop())));
  async function keep<Part extends (typeof started)[number]>(starting: Promise<Part>): Promise<Part> {
    started.push(await starting);
    return starting;
  }
  const replicaOf = ({ port }: Server) => [...ARGS, "--replicaof", "127.0.0.1", `${port}`];

  try {
    let primary = await keep(startServer("redis", { args: ARGS }));
    let other = await keep(startServer("redis", { args: replicaOf(primary) }));
    const caughtUp = () => replicaCaughtUp(primary.port, other.port);
    await caughtUp();
    const sentinels = await keep(startSentinels(primary.port, 3));
    const relay = await keep(startRelay(() => primary.port));
    return {
      url: `redis+sentinel://${sentinels.members.map(({ port }) => `127.0.0.1:${port}`).join(",")}/${MASTER_NAME}`,
      plainUrl: `redis://127.0.0.1:${relay.port}?allowDataLoss=true`,
      caughtUp,
      cutReplication: () => cutReplica(other.port),
      async failOver({ keepOldPrimary = false } = {}) {
        await (keepOldPrimary ? forbidDemotion(primary.port) : primary.kill());
        await sentinels.failOver(other.port);
        [primary, other] = [other, primary];
        relay.dropConnections();
        return { oldPrimaryUrl: other.url };
      },
      async rejoin() {
        await other.restart(replicaOf(primary));
        await caughtUp();
      },
      stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** One server, whose snapshot stands for the replica: a failover is `kill -9` and a restart from that snapshot. */
export async function startLoneRedis(): Promise<ReplicatedRedis> {
  const server = await startServer("redis", { args: ARGS });
  const snapshot = async () => {
    // This also ends the snapshots that the server takes by itself, until its restart.
    await command(server.port, "CONFIG", "SET", "save", "");
    await waitUntil("a snapshot is taken", async () => (await command(server.port, "SAVE")) === "OK");
  };
  return {
    url: server.url,
    plainUrl: `${server.url}?allowDataLoss=true`,
    caughtUp: snapshot,
    cutReplication: snapshot,
    async failOver({ keepOldPrimary = false } = {}) {
      if (keepOldPrimary) throw new Error("A lone Redis has no old primary to keep.");
      await server.restart();
      return { oldPrimaryUrl: server.url };
    },
    rejoin: async () => {},
    stop: server.stop,
  };
}

/** A virtual address: each new connection goes to the port that `target` gives then. */
async function startRelay(target: () => number) {
  const clients = new Set<Socket>();
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ port: target(), host: "127.0.0.1", noDelay: true });
    const sever = () => {
      clients.delete(client);
      client.destroy();
      upstream.destroy();
    };
    clients.add(client);
    for (const socket of [client, upstream]) socket.on("error", sever).on("close", sever);
    client.pipe(upstream).pipe(client);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const dropConnections = () => {
    for (const client of clients) client.destroy();
  };
  return {
    port: (server.address() as AddressInfo).port,
    dropConnections,
    async stop() {
      dropConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}
