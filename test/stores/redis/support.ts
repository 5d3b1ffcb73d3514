import { once } from "node:events";
import { connect, createServer } from "node:net";
import { onTestFinished } from "vitest";
import { command, PROMPT_SYNC, replicaCaughtUp } from "../../support/servers/redis-admin.ts";
import { testServer } from "../../support/servers/suite.ts";
import { PASSWORD, withLogin } from "../../support/stores.ts";

/** A server for the running test. It syncs each write, unless `args` say otherwise. */
export const startRedis = (...args) => testServer("redis", { args: [...PROMPT_SYNC, ...args] });

export async function attach(replica, primary) {
  await command(replica.port, "REPLICAOF", "127.0.0.1", primary.port);
  await replicaCaughtUp(primary.port, replica.port);
}

export const promote = (replica) => command(replica.port, "REPLICAOF", "NO", "ONE");

/** The URL of a user who may do all but this. */
export async function userWithout(server, ...denied) {
  await command(server.port, "ACL", "SETUSER", "app", "on", `>${PASSWORD}`, "~*", "+@all", ...denied);
  return withLogin(server.url, "app", PASSWORD);
}

/** Reads the term and writes under it, as a namespace does. */
export async function recordTerm(store, previous) {
  const term = await store.term(previous?.id);
  const swapped = await store.swap("meta", await store.get("meta"), term.id, { guard: { term: term.id } });
  if (!swapped) throw new Error("A swap under the present term was refused.");
  return term;
}

/**
 * A proxy that keeps a client's connection open while it changes servers. It sends one command at a time, to the
 * port that `route` gives for the command's words, and takes one chunk for the reply.
 */
export async function routingProxy(route) {
  const sockets = new Set();
  const track = (socket) => sockets.add(socket.on("error", () => {})) && socket;
  const server = createServer((client) => {
    const backends = new Map();
    let [unread, turn] = ["", Promise.resolve()];
    async function forward(text, words) {
      const port = await route(words);
      if (!backends.has(port)) backends.set(port, track(connect(port, "127.0.0.1")));
      backends.get(port).write(text, "latin1");
      client.write((await once(backends.get(port), "data"))[0]);
    }
    track(client).on("data", (chunk) => {
      unread += chunk.toString("latin1");
      // No word that these tests send has a line break of this kind in it.
      for (let lines = unread.split("\r\n"); lines.length > 1; lines = unread.split("\r\n")) {
        const count = 1 + 2 * Number(lines[0].slice(1));
        if (lines.length <= count) return;
        const [text, words] = [
          `${lines.slice(0, count).join("\r\n")}\r\n`,
          lines.slice(1, count).filter((_, n) => n % 2),
        ];
        unread = unread.slice(text.length);
        turn = turn.then(() => forward(text, words)).catch(() => void client.destroy());
      }
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return `redis://127.0.0.1:${server.address().port}`;
}
