import { once } from "node:events";
import { createServer } from "node:net";
import { BSON, MongoClient } from "mongodb";
import { expect, onTestFinished } from "vitest";
import { commandMongodb } from "../../support/servers/mongodb.ts";
import { closing } from "../../support/stores.ts";

/** The weakest of all that an application can set. */
export const CARELESS = {
  w: 0,
  journal: false,
  readConcernLevel: "local",
  readPreference: "secondaryPreferred",
  maxStalenessSeconds: 120,
};

export const clientOf = (url, options) => closing(new MongoClient(url, options));

/** Until the test ends, nothing more reaches this server's journal. */
export async function pauseJournal(login) {
  const set = (mode) => commandMongodb(login, { configureFailPoint: "pauseJournalFlusherBeforeFlush", mode });
  const { count } = await set("alwaysOn");
  onTestFinished(() => set("off"));
  const wait = { waitForFailPoint: "pauseJournalFlusherBeforeFlush", timesEntered: count + 1, maxTimeMS: 60_000 };
  await commandMongodb(login, wait);
}

export const finding = (level, message) => expect.objectContaining({ level, message: expect.stringMatching(message) });

const [OP_REPLY, OP_QUERY, OP_MSG] = [1, 2004, 2013];
const WIRE_VERSIONS = { minWireVersion: 0, maxWireVersion: 21 };

/** The port of a stand-in for `mongos`, which gives one answer to every command: its greeting, and an empty cursor. */
export async function fakeRouter() {
  const greeting = { ok: 1, msg: "isdbgrid", ismaster: true, isWritablePrimary: true, ...WIRE_VERSIONS };
  const answer = BSON.serialize({ ...greeting, cursor: { id: 0n, ns: "test.graupel", firstBatch: [] } });
  const server = createServer((socket) => {
    socket.on("error", () => {});
    socket.on("data", (request) => {
      const isQuery = request.readInt32LE(12) === OP_QUERY;
      const reply = Buffer.concat([Buffer.alloc(isQuery ? 36 : 21), answer]);
      reply.writeInt32LE(reply.length);
      reply.writeInt32LE(request.readInt32LE(4), 8);
      reply.writeInt32LE(isQuery ? OP_REPLY : OP_MSG, 12);
      if (isQuery) reply.writeInt32LE(1, 32);
      socket.write(reply);
    });
  });
  await once(closing(server, () => void server.close()).listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}
