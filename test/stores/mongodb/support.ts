import { MongoClient } from "mongodb";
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
