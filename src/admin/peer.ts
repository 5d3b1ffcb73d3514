// `graupel doctor --peer`: whether two stores can make the same ID.
import { readBackfills } from "../backfill/record.ts";
import type { Runtime } from "../core/runtime.ts";
import { covers, meet, type NodeRange } from "../layout/node-set.ts";
import type { Shape } from "../layout/shape.ts";
import { spellLayout } from "../layout/spelling.ts";
import { tickAt } from "../layout/timeline.ts";
import type { Meta } from "../namespace/meta.ts";
import { openNamespace } from "../namespace/namespace.ts";
import { rangeOf } from "../namespace/reserved-nodes.ts";
import type { Steps } from "../records/steps.ts";
import { seriesOf } from "../sequence/records.ts";
import { firstFrom, higher, type Series } from "../sequence/series.ts";
import type { Finding } from "../stores/contract.ts";
import { ok } from "./findings.ts";
import { readSequences } from "./sequences.ts";
import { showRange, timeAfter } from "./settings.ts";

const REPLACE = `Stop one of the two stores, and replace it with the command that "graupel reserve --node FIRST-LAST" prints for the other.`;
const MAX_OVERLAPS_SHOWN = 8;

/** Nodes on which IDs can be made from the tick `from` on, or were made up to `until`. */
interface Use extends NodeRange {
  readonly from: number;
  readonly until?: number;
  readonly role: string;
  /** Set for the user of a reservation. */
  readonly name?: string;
}

/** What one of the two stores holds. */
interface Side {
  readonly shape: Shape;
  readonly leasable: NodeRange;
  readonly uses: readonly Use[];
  readonly sequences: ReadonlyMap<string, Series>;
}

/** No host's clock is before `earliestMs`. */
export function* readSide(namespace: string, earliestMs: number, runtime: Runtime): Steps<Side> {
  const { shape, meta } = yield* openNamespace({ namespace, shape: undefined, create: false }, runtime);
  const backfills = ((yield* readBackfills(namespace))?.record.backfills ?? []).map(
    ({ node, from, frontier, name }) => ({ ...rangeOf({ node }), from, until: frontier, role: `backfill "${name}"` }),
  );
  const sequences = yield* readSequences(namespace);
  return {
    shape,
    leasable: meta.record.leasable,
    uses: [...usesOf(meta.record, tickAt(shape, earliestMs)), ...backfills],
    sequences: new Map(sequences.map(({ name, stored }) => [name, seriesOf(stored.record)])),
  };
}

function usesOf({ leasable, backfill, floor, spareFloor, reservedNodes = [] }: Meta, earliestTick: number): Use[] {
  const generators = { from: Math.max(Math.min(floor, spareFloor) + 1, earliestTick), role: "generators" };
  const uses: Use[] = backfill === null ? [] : [{ ...backfill, from: 0, role: "backfills" }];
  let { first } = leasable;
  for (const entry of reservedNodes.toSorted((a, b) => a.node - b.node)) {
    const [range, { name, from }] = [rangeOf(entry), entry];
    uses.push(
      { first, last: range.first - 1, ...generators },
      { ...range, from: 0, until: from - 1, role: "earlier generators" },
      { ...range, from, role: `"${name}"`, name },
    );
    first = Math.max(first, range.last + 1);
  }
  return [...uses, { first, last: leasable.last, ...generators }].filter((use) => use.first <= use.last);
}

export function checkPeer(ours: Side, theirs: Side): Finding[] {
  const dangers = [...checkNodes(ours, theirs), ...checkSequences(ours, theirs)];
  if (dangers.length > 0) return dangers;
  const name = (reservationFor(ours, theirs) ?? reservationFor(theirs, ours))?.name;
  const proviso = name === undefined ? "" : `, if nothing else uses the nodes of "${name}"`;
  return [ok("peer", `It leases ${showRange(theirs.leasable)}, and can make no ID that this store can${proviso}.`)];
}

/** A reservation that holds all the other store's leasable nodes is taken to be for that store. */
function reservationFor(side: Side, other: Side): Use | undefined {
  return side.uses.find((use) => use.name !== undefined && covers(use, other.leasable));
}

function checkNodes(ours: Side, theirs: Side): Finding[] {
  const [here, there] = [ours, theirs].map(({ shape }) => spellLayout(shape.definition));
  if (here !== there) {
    const message = `This store has the layout ${here}, and the peer ${there}. IDs of two layouts can be the same, whatever their nodes.`;
    return [danger(message, REPLACE)];
  }
  const delegated = [reservationFor(ours, theirs), reservationFor(theirs, ours)];
  const usesIn = ({ uses }: Side) => uses.filter((use) => !delegated.includes(use));
  const others = usesIn(theirs);
  return usesIn(ours)
    .flatMap((one) => others.flatMap((other) => checkOverlap(one, other, ours.shape)))
    .slice(0, MAX_OVERLAPS_SHOWN);
}

function checkOverlap(one: Use, other: Use, shape: Shape): Finding[] {
  const until = one.until ?? other.until;
  const areBothOver = one.until !== undefined && other.until !== undefined;
  const isOneUser = one.name !== undefined && one.name === other.name;
  if (!meet(one, other) || areBothOver || isOneUser) return [];
  if (until !== undefined && Math.max(one.from, other.from) > until) return [];
  const nodes = showRange({ first: Math.max(one.first, other.first), last: Math.min(one.last, other.last) });
  const when = until === undefined ? "" : `, for times before ${timeAfter(shape, until)}`;
  const message = `Nodes ${nodes} serve ${one.role} here and ${other.role} in the peer${when}. Both can make the same IDs.`;
  return [danger(message, REPLACE)];
}

function checkSequences(ours: Side, theirs: Side): Finding[] {
  return [...ours.sequences].flatMap(([name, series]) => {
    const other = theirs.sequences.get(name);
    const value = other && firstInBoth(series, other);
    if (value === undefined) return [];
    const remedy = "Use new sequences, with the same step and an offset for each store, or with ranges that lie apart.";
    return [danger(`Sequence "${name}" has the value ${value} in both stores.`, remedy)];
  });
}

/** By the Chinese remainder theorem. */
function firstInBoth(one: Series, other: Series): bigint | undefined {
  // Euclid's algorithm, which keeps `factor * one.step` equal to `divisor` modulo `other.step`.
  let [divisor, rest, factor, nextFactor] = [one.step, other.step, 1n, 0n];
  while (rest > 0n) {
    [divisor, rest, factor, nextFactor] = [rest, divisor % rest, nextFactor, factor - (divisor / rest) * nextFactor];
  }
  const gap = other.offset - one.offset;
  if (gap % divisor !== 0n) return undefined;
  const step = (one.step / divisor) * other.step;
  const offset = (((one.offset + one.step * factor * (gap / divisor)) % step) + step) % step;
  const value = firstFrom({ ...one, step, offset }, higher(one.start, other.start));
  return value <= one.max && value <= other.max ? value : undefined;
}

function danger(message: string, remedy: string): Finding {
  return { level: "danger", subject: "peer", message, remedy };
}
