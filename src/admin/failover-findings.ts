// What `graupel doctor` says of failover. No I/O.
import { showDuration } from "../core/show.ts";
import { contains } from "../layout/node-set.ts";
import { copied } from "../namespace/missing.ts";
import { differ } from "../namespace/takeover.ts";
import type { Finding, Term } from "../stores/contract.ts";
import { ok, warn } from "./findings.ts";
import type { NodesReport } from "./nodes.ts";

/** What the server says of its term now: none, because the store has no such call, or an answer, or that it cannot. */
export type TermReading = "none" | "unreadable" | Term;

const subject = "failover";

/** In one line, what a failover of this store would cost. `hasReplicas` says that its kind can lose writes in one. */
export function checkFailoverCost(report: NodesReport, reading: TermReading, hasReplicas: boolean): Finding {
  const { namespace, replicas, failover, takeoverMarginMs, maxReserveMs, spare } = report;
  if (reading === "none") {
    const message = `This store shows no sign of a failover or a restore. A running client whose write is lost makes up for that by itself; if none ran, run "graupel fence --namespace ${namespace}".`;
    return ok(subject, message);
  }
  if (failover === "lossless") return ok(subject, "It costs nothing: the namespace is set up as lossless.");
  if (replicas > 0) {
    const message = `It costs nothing if a replica that has every write is promoted: each waits for ${replicas}.`;
    return ok(subject, message);
  }
  if (reading === "unreadable") {
    const message = "The server shows no sign of a failover, so one that loses writes can repeat IDs.";
    const remedy = `Run "graupel fence --namespace ${namespace}" after each, or "graupel init --namespace ${namespace} --failover lossless" if none loses writes.`;
    return warn(subject, message, remedy);
  }
  const [short, long] = [1000, maxReserveMs].map((reachMs) =>
    showDuration(takeoverMarginMs + Math.min(reachMs, maxReserveMs)),
  );
  const newcomers = spare === null ? `new ones wait ${long}` : `new ones wait ${short} and get no lease for ${long}`;
  const cost = `repeats no Snowflake ID: running generators go on, ${newcomers}, and sequences halt until "graupel resume".`;
  if (!hasReplicas) return ok(subject, `A loss that this store shows ${cost}`);
  const message = `It ${cost}`;
  const unchosen = report.sequences.some(({ afterFailover }) => afterFailover === null);
  if (unchosen && typeof reading === "object" && (reading.replicated || reading.volatile)) {
    const remedy = `To avoid that halt, run "graupel init --namespace ${namespace} --replicas 1" on a server that syncs each write. Or give each sequence the option afterFailover.`;
    return warn(subject, message, remedy);
  }
  if (spare !== null) return ok(subject, message);
  return warn(
    subject,
    message,
    `Shorten the wait with "graupel init --namespace ${namespace} --spare N", which sets N nodes aside for generators that have no lease.`,
  );
}

export function checkTerm(report: NodesReport, recordedIdentity: string | undefined, reading: TermReading): Finding[] {
  const { namespace, term, barredBy, floor, spareFloor } = report;
  if (typeof reading === "string") return [];
  if (term === null) {
    const remedy = `Run "graupel init --namespace ${namespace}", or start a client.`;
    return [
      warn("term", "The store has no record of which server it is on, so a failover now would go unnoticed.", remedy),
    ];
  }
  const remedy = "The next one to write makes up for any loss by itself.";
  if (differ(recordedIdentity, reading.identity)) {
    if (reading.copyable) throw copied(namespace);
    const message = `The store has been restored or copied since ${term.since}, and no client has noticed yet.`;
    return [warn("term", message, `${remedy} If this is a copy, see that it feeds other tables than the original.`)];
  }
  if (term.id !== reading.id && !reading.continues) {
    const message = `The server has failed over since ${term.since}, and no client has noticed yet.`;
    return [warn("term", message, remedy)];
  }
  const barred = floor !== null && barredBy !== null;
  const bar = barred ? ` New generators get IDs from ${spareFloor ?? floor}, and leases from ${floor}.` : "";
  const message = `No failover or restore has been seen since ${term.since}, when term ${term.number} began.`;
  return [ok("term", message + bar)];
}

/** A lease reaches further than the spare nodes' floor. */
export function checkSpareLeases({ nodes, spare }: NodesReport): Finding[] {
  const leased = nodes.filter(({ node, state }) => state === "held" && contains(spare, node)).map(({ node }) => node);
  if (leased.length === 0) return [];
  const message = `Node ${leased.join(", ")} has a lease, but is set aside for generators that have none. A failover could give its IDs to one of those.`;
  return [warn(subject, message, "Restart its holder, pinned to another node or to none.")];
}
