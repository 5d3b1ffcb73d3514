import type { Collection } from "mongodb";
import { commandMongodb } from "../servers/mongodb.ts";
import type { Operations } from "./operations.ts";

async function withCollection<T>(url: URL, use: (collection: Collection) => Promise<T>): Promise<T> {
  const { MongoClient } = await import("mongodb");
  const client = new MongoClient(`${url}`);
  return use(client.db().collection("graupel")).finally(() => client.close());
}

const DUPLICATE_KEY = 11000;

/** Debian has no MongoDB tools, so this does what `mongodump` and `mongorestore --drop` do. */
export const mongodb: Operations = {
  programs: [],
  dataDirectory: async (port) => (await commandMongodb({ port }, { getCmdLineOpts: 1 })).parsed.storage.dbPath,
  async dump(url) {
    const documents = await withCollection(url, (collection) => collection.find().toArray());
    return () =>
      withCollection(url, async (collection) => {
        await collection.drop();
        // As that tool does, it leaves a document alone that a client has written since the drop.
        await collection.insertMany(documents, { ordered: false }).catch((error) => {
          if (error.code !== DUPLICATE_KEY) throw error;
        });
      });
  },
  wipe: (url) => withCollection(url, (collection) => collection.drop()),
};
