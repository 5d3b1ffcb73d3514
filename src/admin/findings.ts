// What `graupel doctor` makes of the facts. No I/O.
import type { ErrorJson } from "../core/errors.ts";
import { showDuration } from "../core/show.ts";
import { contains } from "../layout/node-set.ts";
import type { Shape } from "../layout/shape.ts";
import { endingFromMs, endMs } from "../layout/timeline.ts";
import { LOW_FREE_SHARE } from "../lease/plan.ts";
import { RENEWALS_PER_RESERVE } from "../lease/reserve.ts";
import { showResume } from "../namespace/counters.ts";
import { DEFAULT_MAX_RESERVE_MS } from "../namespace/meta.ts";
import { rangeOf } from "../namespace/reserved-nodes.ts";
import { type Clocks, showClocks } from "../namespace/store-clock.ts";
import type { Finding } from "../stores/contract.ts";
import type { FillingFinding } from "../stores/findings.ts";
import { mayLag, msUntil } from "./node-status.ts";
import { type NodesReport, showNodes, showReservedNodes, spellNodes } from "./nodes.ts";
import type { SequenceSummary } from "./sequences.ts";
import { showRange } from "./settings.ts";

const HIGH_USED_SHARE = 0.8;
const RECENT_MS = 60_000;

export function ok(subject: string, message: string): Finding {
  return { level: "ok", subject, message };
}

export function warn(subject: string, message: string, remedy: string): Finding {
  return { level: "warn", subject, message, remedy };
}

export function dangerOf(subject: string, { code, message }: ErrorJson): Finding {
  // An error's message gives the facts first, and then the remedy.
  const [, facts = message, remedy = "Check the store's address, and that its server runs."] =
    /^(.*?\.)(?: ([A-Z].*))?$/s.exec(message) ?? [];
  return { level: "danger", subject, message: `${facts} [${code}]`, remedy };
}

export function checkClocks(clocks: Clocks, maxSkewMs: number): Finding[] {
  if (clocks.storeMs === undefined) return [];
  const [subject, message] = ["clock", showClocks(clocks)];
  if (clocks.skewMs <= maxSkewMs / 2) return [ok(subject, message)];
  const remedy = `Run a time daemon on both. A claim is refused when they are over ${showDuration(maxSkewMs)} apart.`;
  return [{ level: clocks.skewMs > maxSkewMs ? "danger" : "warn", subject, message, remedy }];
}

export function checkNamespace(shape: Shape, report: NodesReport, maxSkewMs: number): Finding[] {
  return [
    checkLayout(shape, report),
    checkPool(report),
    ...checkReservedNodes(report),
    checkShortGrants(report),
    ...checkLag(report),
    ...report.unreadable.map(({ error }) => dangerOf("records", error)),
    ...checkGrants(report, maxSkewMs),
    ...checkSequences(report),
  ];
}

function checkLayout(shape: Shape, { layout, now }: NodesReport): Finding {
  const [subject, nowMs] = ["layout", Date.parse(now)];
  if (nowMs < endingFromMs(shape)) return ok(subject, `It lasts until ${layout.end}.`);
  const leftMs = endMs(shape) - nowMs;
  const message = leftMs > 0 ? `It ends in ${showDuration(leftMs)}, at ${layout.end}.` : `It ended at ${layout.end}.`;
  const remedy = "Move to a new namespace whose layout lasts longer, and whose IDs start above this one's.";
  return { level: "danger", subject, message, remedy };
}

function checkPool({ pool, barredBy, floor, spare, spareFloor, now }: NodesReport): Finding {
  const { total, held, expired, free, freeAt } = pool;
  const subject = "pool";
  if (floor !== null && barredBy !== null) {
    const message = `No node can be leased until ${floor}, so that new IDs are above all that may exist.`;
    const remedy = "Wait: that time cannot be brought forward.";
    if (spareFloor !== null && Date.parse(spareFloor) > Date.parse(now))
      return { level: "danger", subject, message, remedy };
    return warn(subject, `${message} New generators get IDs without a lease.`, remedy);
  }
  const unclosed = expired > 0 ? ` Of the free ones, ${expired} expired without being closed.` : "";
  const message = `${held} held and ${free} free of ${total}.${unclosed}`;
  // A lone node is meant to be held.
  if (total === 1 || free > total * LOW_FREE_SHARE) return ok(subject, message);
  const remedy = "Close generators on shutdown, shorten the reserve, or let processes share a sidecar.";
  if (free > 0) return warn(subject, message, remedy);
  if (spare !== null) return warn(subject, `${message} New generators get IDs without a lease.`, remedy);
  const frees = freeAt === null ? "" : ` The first frees up at ${freeAt} unless it is renewed.`;
  return { level: "danger", subject, message: message + frees, remedy };
}

/** A grant that reaches further than any reserve was written by a clock that ran ahead. */
function checkGrants({ nodes, now, floor, maxReserveMs, layout }: NodesReport, maxSkewMs: number): Finding[] {
  const reachMs = Date.parse(now) + maxReserveMs + maxSkewMs + 2 * layout.tickMs;
  const ahead = nodes.filter(({ until }) => Date.parse(until) > reachMs && until !== floor);
  const [first] = ahead;
  if (first === undefined) return [];
  const others = ahead.length > 1 ? ` So are ${ahead.length - 1} more.` : "";
  const message = `Node ${first.node} is granted until ${first.until}, further than any reserve reaches.${others}`;
  const remedy = `Fix the clock of ${first.owner?.host ?? "its last holder"}. The node is out of use until then.`;
  return [warn("grants", message, remedy)];
}

/** One finding for each reserved node that needs a person, or else one for them all. */
function checkReservedNodes({ namespace, reservedNodes, nodes }: NodesReport): Finding[] {
  const subject = "reserved nodes";
  const incomplete = reservedNodes.filter(({ complete }) => !complete);
  if (reservedNodes.length > 0 && incomplete.length === 0) {
    return [ok(subject, `Set aside: ${showReservedNodes(reservedNodes)}.`)];
  }
  return incomplete.map((entry) => {
    const { name, from } = entry;
    const leased = nodes.some(
      (it) => contains(rangeOf(entry), it.node) && Date.parse(it.until) > Date.parse(from) && it.until !== it.from,
    );
    const problem = leased
      ? "it has been granted to another since, so IDs may repeat"
      : "its own record does not say so, so a claim that was under way may yet take it";
    return {
      level: leased ? "danger" : "warn",
      subject,
      message: `${showNodes(entry, "Node")} is reserved for "${name}", but ${problem}.`,
      remedy: `Run "graupel reserve --namespace ${namespace} --for ${name} --node ${spellNodes(entry)}" again.`,
    };
  });
}

/** Short grants leave one record for each node, so this tells that they are in use, and not by how many. */
function checkShortGrants({ nodes, spare, now }: NodesReport): Finding {
  const subject = "short grants";
  const recent = nodes.filter(({ short, until }) => short !== null && Date.parse(now) - Date.parse(until) < RECENT_MS);
  const fallback = recent.find(({ short }) => short === "fallback");
  if (fallback !== undefined) {
    const message = `A generator on ${fallback.owner?.host ?? "an unknown host"} has no node of its own, so its IDs may lag by ${showDuration(fallback.maxLagMs)} and it stops soon after the store does.`;
    return warn(subject, message, "It moves to a node by itself once one is free: see the pool.");
  }
  const given = recent.length > 0 ? "Some were taken on demand" : "None was taken";
  return ok(
    subject,
    `${given} in the last minute. They serve generators that have no lease. Nodes kept for them: ${showRange(spare)}.`,
  );
}

/** The store cannot tell a holder that lags from one that crashed. */
function checkLag({ nodes, now }: NodesReport): Finding[] {
  const lagging = nodes.filter((node) => mayLag(node, now));
  const [first] = lagging;
  if (first === undefined) return [];
  const others = lagging.length > 1 ? ` So may those of ${lagging.length - 1} more.` : "";
  const lag = showDuration(Date.parse(now) - Date.parse(first.until));
  const message = `Unless it has ended, the holder of node ${first.node} mints IDs that lag by over ${lag}.${others}`;
  return [warn("lag", message, `Check that ${first.owner?.host ?? "it"} can reach the store.`)];
}

/** One finding for each sequence that needs a person, or else one for them all. */
function checkSequences({ namespace, sequences, halted, backfill }: NodesReport): Finding[] {
  const findings = sequences.flatMap((sequence) => checkSequence(namespace, sequence));
  const waiting = sequences.filter(({ awaitsResume }) => awaitsResume).map(({ name }) => `"${name}"`);
  if (halted) {
    const which = [...waiting, "new sequences", ...(backfill === null ? [] : ["backfills"])].join(", ");
    const message = `The store may have lost writes, so these are halted: ${which}.`;
    const level = waiting.length > 0 ? "danger" : "warn";
    findings.unshift({ level, subject: "sequences", message, remedy: showResume(namespace) });
  }
  if (findings.length > 0 || sequences.length === 0) return findings;
  return [ok("sequences", `${sequences.length} in all; none is halted or running out.`)];
}

function checkSequence(namespace: string, { name, halted, left, max, usedShare }: SequenceSummary): Finding[] {
  const subject = "sequences";
  if (halted !== null) {
    const message = `"${name}" is halted: the store lost writes after it had reached ${halted}.`;
    const remedy = `Find a number N that no client can have passed, and run "graupel fence --namespace ${namespace} --sequence ${name} --above N".`;
    return [{ level: "danger", subject, message, remedy }];
  }
  if (usedShare < HIGH_USED_SHARE) return [];
  const remedy = `Move to a new sequence that starts above ${max}, and widen the column if need be.`;
  return [{ level: left === "0" ? "danger" : "warn", subject, message: `"${name}" has ${left} values left.`, remedy }];
}

/** A store that fills up within this time earns a warning. */
const FILLS_SOON_MS = 365 * 86_400_000;

/** A lease reaches about one reserve ahead, which tells how often it is renewed. */
export function withTimeLeft({ writesLeft, ...finding }: FillingFinding, fleet: NodesReport | undefined): Finding {
  const leases = fleet?.nodes.filter(({ state }) => state === "held") ?? [];
  if (writesLeft === undefined) return finding;
  if (fleet === undefined || leases.length === 0) {
    const leftMs = (writesLeft / 100) * (DEFAULT_MAX_RESERVE_MS / RENEWALS_PER_RESERVE);
    return { ...finding, message: `${finding.message} 100 generators would fill it in about ${showDuration(leftMs)}.` };
  }
  const writesPerMs = leases.reduce((sum, { until }) => sum + RENEWALS_PER_RESERVE / msUntil(until, fleet.now), 0);
  const leftMs = writesLeft / writesPerMs;
  const message = `${finding.message} This namespace's leases fill it in about ${showDuration(leftMs)}, at their present rate.`;
  return { ...finding, level: leftMs < FILLS_SOON_MS ? "warn" : finding.level, message };
}
