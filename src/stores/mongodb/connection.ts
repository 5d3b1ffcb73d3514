// The store's calls, as plain commands. The driver adds none of its client's concerns to those, and never resends one.
import type { Document, MongoClient } from "mongodb";
import { GraupelError } from "../../core/errors.ts";
import { show } from "../../core/show.ts";
import type { StoreEntry } from "../contract.ts";
import type { StoreSettings } from "../network/settings.ts";
import { AFTER_KEYS, type Connection } from "../network/store.ts";
import { scanRoots } from "../roots.ts";
import { advise, isStandalone, survey } from "./survey.ts";
import { describeRestores, readTerm } from "./term.ts";

const PRIMARY = { readPreference: "primary" } as const;
/** Byte for byte, whatever the collection's default. */
const collation = { locale: "simple" };
const DUPLICATE_KEY = 11_000;
/** Leaves the size of a reply to the server, whose default for the first is 101 documents. */
const LARGEST_BATCH = 2 ** 31 - 1;

export function connectionTo(client: MongoClient, { location, timeoutMs }: StoreSettings): Connection {
  const [collection = "", database] = location.split(".").reverse();
  const db = client.db(database);
  // Version 6 dropped this method. No public field gives the version of a caller's client.
  if ("addUser" in db) {
    const message = "The MongoDB store needs version 6 or later of the mongodb driver, and this one is older.";
    throw new GraupelError("DRIVER_MISSING", `${message} Upgrade it, or Mongoose to version 8.`);
  }
  // The server gives up a little before the store does, so that its reason reaches the caller.
  const maxTimeMS = Math.ceil(0.9 * timeoutMs);
  const command = (body: Document) => db.command(body, PRIMARY);
  const admin = (body: Document) => client.db("admin").command(body, PRIMARY);
  const deployment = { database: db.databaseName, collection, command, admin };
  /** Set by the survey, which precedes every call. */
  let standalone = false;

  async function find(_id: unknown, level: string, more?: Document): Promise<StoreEntry[]> {
    const body = { find: collection, filter: { _id }, batchSize: LARGEST_BATCH, readConcern: { level } };
    const documents = await db.runCursorCommand({ ...body, ...more, collation, maxTimeMS }, PRIMARY).toArray();
    return documents.map(({ _id: key, value }) => {
      if (typeof value === "string") return { key, value };
      throw new Error(`The document ${show(key)} is not a record`);
    });
  }

  /** Resolves with whether a document was written. After an error of the write concern that is unknown, so it rejects. */
  async function write(body: Document): Promise<boolean> {
    // Under "majority" the server leaves the wait for the journal to replication, so a standalone one does not wait at all.
    const w = standalone ? 1 : "majority";
    const reply = await command({ ...body, maxTimeMS, writeConcern: { w, j: true, wtimeout: maxTimeMS } });
    if (w === 1 && reply.electionId) throw new Error("The server has joined a replica set");
    const error = reply.writeConcernError ?? reply.writeErrors?.[0];
    if (error === undefined) return reply.n === 1;
    if (error.code === DUPLICATE_KEY && error.keyPattern?._id) return false;
    throw Object.assign(new Error(error.errmsg), { code: error.code });
  }

  return {
    // A primary that has been replaced, and does not know it yet, would answer a majority read with an old value.
    get: async (key) => (await find(key, standalone ? "majority" : "linearizable"))[0]?.value,
    list: (prefix) => find({ $gte: prefix, $lt: prefix + AFTER_KEYS }, "majority"),
    swap(_id, expected, value) {
      if (expected === undefined) return write({ insert: collection, documents: [{ _id, value }] });
      // The count makes each swap a change. Such a primary would acknowledge an update that changes nothing.
      const u = { $set: { value }, $inc: { swaps: 1 } };
      return write({ update: collection, updates: [{ q: { _id, value: expected }, u, collation }] });
    },
    now: async () => Number((await admin({ hello: 1 })).localTime),
    async survey() {
      const hello = await admin({ hello: 1 });
      standalone = isStandalone(hello);
      return survey(deployment, hello);
    },
    term: (previous) => readTerm(deployment, previous),
    roots: () =>
      scanRoots(async (from) => (await find({ $gte: from }, "majority", { sort: { _id: 1 }, limit: 1 }))[0]?.key),
    advise: async () => [...(await advise(deployment)), await describeRestores(deployment)],
  };
}
