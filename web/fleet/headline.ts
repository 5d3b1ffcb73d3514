// Whether IDs are flowing, and if not, why and until when, in words that need no manual. No DOM.
import { msUntil, showMoment } from "../../src/admin/node-status.ts";
import type { NodesReport } from "../../src/admin/nodes.ts";
import type { ErrorCode } from "../../src/core/errors.ts";
import { showResume } from "../../src/namespace/counters.ts";

/** What the sidecar's readiness check said. */
export type Readiness = "ready" | "silent" | { readonly code: ErrorCode };

export interface Headline {
  readonly level: "ok" | "warn" | "danger";
  readonly text: string;
}

const CAUSES: Partial<Record<ErrorCode, string>> = {
  GRANT_EXPIRED: "its time to make IDs has run out, and the store has given it no more",
  CLOCK_ROLLBACK: "its clock has stepped back, and must catch up",
  SERVER_UNAVAILABLE: "it is starting or stopping",
  TIME_OUT_OF_RANGE: "its clock is outside the layout's years",
};

/** `report` is absent while the store cannot be read. */
export function headline(readiness: Readiness, report: NodesReport | undefined): Headline {
  if (readiness === "silent") {
    return { level: "danger", text: "This sidecar does not answer, so this page cannot tell whether IDs are flowing." };
  }
  const newcomers = report ? describeNewcomers(report) : "The store cannot be read, so they may stop within minutes.";
  const halt = report && haltsOf(report).length > 0 && "Sequences or backfills are halted: see below.";
  if (readiness === "ready") {
    const text = ["IDs are flowing from this sidecar.", newcomers, halt].filter(Boolean).join(" ");
    return { level: newcomers || halt ? "warn" : "ok", text };
  }
  const stopped = `No IDs are flowing from this sidecar: ${CAUSES[readiness.code] ?? `its check fails with ${readiness.code}`}.`;
  const until = report ? newcomers : "They resume once the store answers.";
  return { level: "danger", text: [stopped, until, halt].filter(Boolean).join(" ") };
}

/** What a process that starts now meets, unless it simply gets a node. */
function describeNewcomers({ barredBy, floor, spare, spareFloor, pool, now }: NodesReport): string | undefined {
  if (pool.free > 0) return undefined;
  const causes = { takeover: "The store may have lost writes", operator: "An operator has fenced the store" };
  const cause = barredBy === null ? "Every node is taken" : causes[barredBy];
  const nodesAt = barredBy === null ? pool.freeAt : floor;
  const until = (time: string | null) => (time === null ? "a node is free" : showMoment(time, now));
  const sparesAreBarred = spareFloor !== null && msUntil(spareFloor, now) > 0;
  if (spare === null || sparesAreBarred) {
    return `${cause}, so a process that starts now gets no IDs until ${until(spare === null ? nodesAt : spareFloor)}.`;
  }
  return `${cause}. A process that starts now still gets IDs, but shares a spare node until ${until(nodesAt)}.`;
}

/** Each halt, with the command that ends it. */
export function haltsOf({ namespace, halted, sequences }: NodesReport): string[] {
  const waiting = sequences.filter(({ awaitsResume }) => awaitsResume).map(({ name }) => name);
  const names = waiting.length > 0 ? ` These wait: ${waiting.join(", ")}.` : "";
  const all = `The store may have lost writes, so sequences and backfills are halted. ${showResume(namespace)}${names}`;
  const own = sequences
    .filter((sequence) => sequence.halted !== null)
    .map(
      ({ name, halted: highest }) =>
        `The sequence ${name} is halted, since the store forgot values up to ${highest} or more. Run "graupel fence --namespace ${namespace} --sequence ${name} --above N", where N is the highest value in use.`,
    );
  return halted ? [all, ...own] : own;
}
