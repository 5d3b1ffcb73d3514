// What MongoDB shows of a restore. A write to one document can check none of it, so the term is unguarded.
import type { Document } from "mongodb";
import type { Finding, Term } from "../contract.ts";
import { restoreFinding } from "../findings.ts";
import { unless } from "../network/errors.ts";
import { soleTerm } from "../sole-term.ts";
import { type Deployment, isStandalone, mayNotAsk } from "./survey.ts";

export async function readTerm(deployment: Deployment, previous: string | undefined): Promise<Omit<Term, "volatile">> {
  const [hello, collections] = await look(deployment);
  return {
    ...soleTerm("mongodb", previous),
    nowMs: Number(hello.localTime),
    identity: collections?.[0]?.info?.uuid?.toString("hex"),
    start: startOf(hello),
  };
}

export async function describeRestores(deployment: Deployment): Promise<Finding> {
  const [hello, collections] = await look(deployment);
  if (collections === undefined) return restoreFinding(undefined, "a restore, to a user who may not list collections");
  const shown = "a collection that was dropped and loaded again, unless its UUID was preserved";
  const unseen = "documents that are loaded into the existing collection";
  if (startOf(hello) === undefined) return restoreFinding(shown, `a disk snapshot, or of ${unseen}`);
  return restoreFinding(`${shown}; a disk snapshot shows at most as a restart or an election`, unseen);
}

/** The server's greeting, and the store's collection in a list of one or none, if this user may see it. */
function look({ collection, command, admin }: Deployment): Promise<[Document, Document[] | undefined]> {
  const listed = command({ listCollections: 1, filter: { name: collection } }).then(({ cursor }) => cursor.firstBatch);
  return Promise.all([admin({ hello: 1 }), unless(mayNotAsk, listed)]);
}

/** Each router of a sharded cluster has a process of its own, and none shows an election. */
function startOf(hello: Document): string | undefined {
  return (isStandalone(hello) ? hello.topologyVersion?.processId : hello.electionId)?.toString();
}
