// The ways in which a MongoDB deployment can lose a write, or stop taking any.
import type { Document } from "mongodb";
import type { Finding } from "../contract.ts";
import { durability, finding, REPLICA } from "../findings.ts";
import { unless } from "../network/errors.ts";

export interface Deployment {
  readonly database: string;
  readonly collection: string;
  /** Runs a command in the store's database. */
  command(body: Document): Promise<Document>;
  admin(body: Document): Promise<Document>;
}

type Check = (reply: Document) => Finding | undefined;

/** Unauthorized, CommandNotFound, CommandNotSupported, APIStrictError, and Atlas's own refusal. */
const MAY_NOT_ASK = [13, 59, 115, 323, 8000];
/** The sections of `serverStatus` that take longest to gather. */
const BRIEFLY = { metrics: 0, wiredTiger: 0, locks: 0, tcmalloc: 0 };
const NEW_COLLECTION = "Name a new collection with collection=, and copy the documents there while no client runs.";
const UNREPLICATED = durability("danger", `The database "local" is not replicated.`, "Name another database.");
const UNJOURNALLED = durability(
  "warn",
  "writeConcernMajorityJournalDefault is false. Writes still ask for the journal, but a member that keeps its data in memory has none.",
  "Run every voting member on WiredTiger, and set writeConcernMajorityJournalDefault to true.",
);

export function mayNotAsk(error: unknown): boolean {
  const { code, message } = error as { code: number; message: string };
  return MAY_NOT_ASK.includes(code) && !/requires authentication/.test(message);
}

/** What `check` finds in the reply, or a warning if the server will not give one to this user. */
async function ifAllowed(what: string, role: string, asked: Promise<Document>, check: Check): Promise<Finding[]> {
  const reply = await unless(mayNotAsk, asked);
  const remedy = `Run \`graupel doctor\` once as a user who has the role ${role}.`;
  const found = reply
    ? check(reply)
    : finding("warn", "survey", `The server does not show ${what} to this client.`, remedy);
  return found ? [found] : [];
}

/** Neither a member of a replica set nor the router of a sharded cluster. */
export const isStandalone = (hello: Document): boolean => hello.setName === undefined && hello.msg !== "isdbgrid";

export async function survey(
  { database, collection, command, admin }: Deployment,
  hello: Document,
): Promise<Finding[]> {
  if (!hello.isWritablePrimary) return [REPLICA];
  const listCollection = { listCollections: 1, filter: { name: collection } };
  const findings = [
    ...(database === "local" ? [UNREPLICATED] : []),
    ...(await ifAllowed("the collection's options", "readWrite", command(listCollection), checkCollection)),
    ...(await ifAllowed("its storage engine", "clusterMonitor", admin({ serverStatus: 1, ...BRIEFLY }), checkEngine)),
  ];
  return findings.some(({ level }) => level === "danger") ? findings : [checkMembers(hello), ...findings];
}

/** Findings that refuse no write. */
export async function advise({ admin }: Deployment): Promise<Finding[]> {
  if ((await admin({ hello: 1 })).setName === undefined) return [];
  return ifAllowed("the replica set's settings", "clusterMonitor", admin({ replSetGetConfig: 1 }), ({ config }) =>
    config.writeConcernMajorityJournalDefault === false ? UNJOURNALLED : undefined,
  );
}

/** A TTL index needs no check. It expires only documents that hold a date, and a record holds none. */
function checkCollection({ cursor }: Document): Finding | undefined {
  const [{ type = "collection", options = {} } = {}] = cursor.firstBatch;
  if (type !== "collection") {
    return finding("danger", "collection", `The collection is a ${type}, so its keys are not unique.`, NEW_COLLECTION);
  }
  if (options.capped) {
    return finding("danger", "collection", "The collection is capped, so it drops its oldest records.", NEW_COLLECTION);
  }
  if (!options.collation) return undefined;
  const message =
    "The collection has a collation, so each call scans it, and of two names that it equates only one works.";
  return finding("warn", "collection", message, NEW_COLLECTION);
}

function checkEngine({ storageEngine }: Document): Finding | undefined {
  if (storageEngine?.persistent !== false) return undefined;
  const message = `The storage engine ${storageEngine.name} keeps nothing on disk, so a restart empties it.`;
  return durability("danger", message, "Run the server on WiredTiger.");
}

function checkMembers(hello: Document): Finding {
  const { msg, hosts = [], passives = [], arbiters = [] } = hello;
  const standalone = isStandalone(hello);
  const journalled = `Each write is in ${standalone ? "the journal" : "the journals of a majority"} before it is acknowledged.`;
  const warn = (message: string, remedy: string) => durability("warn", `${journalled} ${message}`, remedy);
  if (arbiters.length > 0) {
    return warn(
      "An arbiter votes but holds no data, so losing another member can stop the store though a primary remains.",
      "Replace the arbiter with a member that holds data.",
    );
  }
  if (msg === "isdbgrid" || hosts.length + passives.length >= 3) return durability("ok", journalled);
  const size = standalone ? "a standalone server" : "fewer than three members";
  return warn(`With ${size}, losing one stops the store.`, "Run a replica set of three members.");
}
