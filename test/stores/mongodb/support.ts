import { MongoClient } from "mongodb";
import { expect } from "vitest";
import { closing } from "../support.ts";

/** The weakest of all that an application can set. */
export const CARELESS = {
  w: 0,
  journal: false,
  readConcernLevel: "local",
  readPreference: "secondaryPreferred",
  maxStalenessSeconds: 120,
};

export const clientOf = (url, options) => closing(new MongoClient(url, options));

export const finding = (level, message) => expect.objectContaining({ level, message: expect.stringMatching(message) });
