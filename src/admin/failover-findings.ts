// What `graupel doctor` says of failover. No I/O.
import { showDuration } from "../core/show.ts";
import { contains } from "../layout/node-set.ts";
import type { Finding, Term } from "../stores/contract.ts";
import type { NodesReport } from "./nodes.ts";

/** What the server says of its term now: none, because the store has no such call, or an answer, or that it cannot. */
export type TermReading = "none" | "unreadable" | Term;

const subject = "failover";

/** In one line, what a failover of this store would cost. */
export function checkFailoverCost(report: NodesReport, reading: TermReading): Finding {
  const { replicas, failover, takeoverMarginMs, maxReserveMs, spare } = report;
  if (reading === "none") {
    const message = `This store has no terms: a failover costs nothing if it loses no write, and else needs "graupel fence".`;
    return { level: "ok", subject, message };
  }
  if (failover === "lossless")
    return { level: "ok", subject, message: "It costs nothing: the namespace is set up as lossless." };
  if (replicas > 0) {
    const message = `It costs nothing if a replica that has every write is promoted: each waits for ${replicas}.`;
    return { level: "ok", subject, message };
  }
  if (reading === "unreadable") {
    const message = "The server's term cannot be read, so a failover that loses writes can repeat IDs.";
    const remedy = `Run "graupel fence" after each, or "graupel init --failover lossless" if none loses writes.`;
    return { level: "warn", subject, message, remedy };
  }
  const [short, long] = [1000, maxReserveMs].map((reachMs) =>
    showDuration(takeoverMarginMs + Math.min(reachMs, maxReserveMs)),
  );
  const newcomers = spare === null ? `new ones wait ${long}` : `new ones wait ${short} and get no node for ${long}`;
  const message = `It repeats no Snowflake ID: running generators go on, ${newcomers}, and sequences skip ahead or halt.`;
  if (spare !== null) return { level: "ok", subject, message };
  return { level: "warn", subject, message, remedy: `Shorten the wait with "graupel init --spare N".` };
}

export function checkTerm({ term, floor, spareFloor, now }: NodesReport, reading: TermReading): Finding[] {
  if (typeof reading === "string") return [];
  const finding = (level: Finding["level"], message: string, remedy?: string) => [
    { level, subject: "term", message, ...(remedy && { remedy }) },
  ];
  if (term === null) {
    return finding(
      "warn",
      "None is recorded, so a failover now would go unnoticed.",
      `Run "graupel init", or start a client.`,
    );
  }
  if (term.id !== reading.id && !reading.continues) {
    const message = `The server has failed over since term ${term.number}, and no client has noticed yet.`;
    return finding("warn", message, "The next one to write takes over by itself.");
  }
  const barred = floor !== null && Date.parse(floor) > Date.parse(now);
  const bar = barred ? ` Leases are barred until ${floor}, and the spare nodes until ${spareFloor}.` : "";
  return finding("ok", `Term ${term.number}, since ${term.since}.${bar}`);
}

/** A lease reaches further than the spare nodes' floor. */
export function checkSpareLeases({ nodes, spare }: NodesReport): Finding[] {
  const leased = nodes.filter(({ node, state }) => state === "held" && contains(spare, node)).map(({ node }) => node);
  if (leased.length === 0) return [];
  const message = `Spare node ${leased.join(", ")} is leased, by a pinned generator or one of version 0.1. A takeover does not cover it.`;
  return [{ level: "warn", subject, message, remedy: "Pin it to another node, or upgrade it." }];
}
