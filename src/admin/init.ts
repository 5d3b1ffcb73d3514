// `graupel init`: sets a namespace up, or checks that it is set up as asked. Safe to race.
import { invalid } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { covers, defaultSpare, type NodeRange, topOf } from "../layout/node-set.ts";
import { resolveLayout } from "../layout/presets.ts";
import type { Shape } from "../layout/shape.ts";
import { checkedTickAt } from "../layout/timeline.ts";
import { type Meta, readMeta, spareOf } from "../namespace/meta.ts";
import { createNamespace, defaultMeta, withLayout } from "../namespace/namespace.ts";
import { NamespaceView } from "../namespace/view.ts";
import { checkReplicas, type Steps } from "../records/steps.ts";
import type { AdminOptions, InitOptions, InitResult } from "./api.ts";
import { floorTick } from "./floor.ts";
import { failoverSettingsOf, poolOf, settingsOf, showRange, timeAfter } from "./settings.ts";

export interface InitRequest extends Omit<InitOptions, keyof AdminOptions> {
  readonly namespace: string;
  readonly shape?: Shape | undefined;
  /** A time or an ID. */
  readonly floor?: string | undefined;
  /** Set for a file or memory store, on which a new namespace need not wait. */
  readonly embedded?: boolean | undefined;
}

const MAX_TICK_WAIT_MS = 1000;

/** `waitMs` is how long the namespace will still grant nothing. @throws `LAYOUT_MISMATCH`, `SETTINGS_MISMATCH`, `STORE_DAMAGED`, `INVALID_ARGUMENT` */
export function* init(request: InitRequest, runtime: Runtime): Steps<InitResult & { readonly waitMs: number }> {
  const { namespace, shape, replicas } = request;
  if (replicas) yield* checkReplicas(replicas);
  let [known, created] = [yield* readMeta(namespace), false];
  if (known === undefined) {
    const creation = { neverUsed: request.neverUsed || request.embedded, overRemains: true };
    const settings = newMeta(request, runtime.wallMs());
    ({ meta: known, created } = yield* createNamespace(namespace, settings, runtime, creation));
  }
  const view = new NamespaceView(namespace, withLayout(namespace, known, shape), { runtime, maxReplicas: replicas });
  // First, so that settings which call a failover lossless never excuse one that came before them.
  yield* view.checkTerm();
  const result = (outcome: InitResult["outcome"]) => {
    const { meta, shape, startWaitMs } = view;
    // Its floor ends with a tick.
    const waitMs = startWaitMs > 0 ? startWaitMs + Math.min(shape.tickMs, MAX_TICK_WAIT_MS) : 0;
    return { outcome, settings: settingsOf(meta, shape), waitMs };
  };
  if (created) return result("created");

  let changed = false;
  yield* view.update((current) => {
    const changes = changesTo(current, view.shape, request, runtime.wallMs());
    changed = Object.keys(changes).length > 0;
    return changed ? { ...current, ...changes } : current;
  });
  return result(changed ? "changed" : "unchanged");
}

/** Those that the request names, and that differ from what is in force. Each can change at any time. */
function failoverChanges(meta: Meta, request: InitRequest): Partial<Meta> {
  const inForce = Object.entries(failoverSettingsOf(meta)) as [keyof InitRequest, unknown][];
  const differing = inForce.filter(([name, value]) => (request[name] ?? value) !== value);
  return Object.fromEntries(differing.map(([name]) => [name, request[name]]));
}

/**
 * The record that a migration writes, with no server to ask. It has no term and a provisional start wait, so the first
 * client in each database draws the origin, records the term, and counts the wait from then.
 */
export function undatedMeta(request: InitRequest, nowMs: number): Meta {
  const startWait = { untilMs: 0, floor: -1, sinceMs: 0, provisional: true };
  return { ...newMeta(request, nowMs), ...(!request.neverUsed && { startWait }) };
}

function newMeta(request: InitRequest, nowMs: number): Meta {
  const { shape = resolveLayout("default") } = request;
  checkedTickAt(shape, nowMs);
  const defaults = defaultMeta(shape);
  // Either flag says that another generator is about, and a backfill must not take a node that it ever used.
  const alone = request.leasable === undefined && request.floor === undefined;
  const { backfill = alone ? defaults.backfill : null, maxReserveMs = defaults.maxReserveMs } = request;
  checkFits("--backfill", backfill, shape);
  const leasable = request.leasable ?? (request.backfill === undefined ? defaults.leasable : beside(backfill, shape));
  checkFits("--leasable", leasable, shape);
  checkApart(backfill, leasable);
  const floor = request.floor === undefined ? defaults.floor : floorTick(request.floor, shape, nowMs);
  const spare = request.spare === undefined ? defaultSpare(leasable) : spareRange(request.spare, leasable);
  const failover = failoverChanges(defaults, request);
  return { ...defaults, leasable, spare, backfill, floor, spareFloor: floor, maxReserveMs, ...failover };
}

function spareRange(asked: number | NodeRange, leasable: NodeRange): NodeRange | null {
  const spare = typeof asked === "number" ? topOf(leasable, asked) : asked;
  if (spare === null || (spare.first > leasable.first && spare.last === leasable.last)) return spare;
  const expected = `0 to ${leasable.last - leasable.first} of the top leasable nodes, ${showRange(leasable)}, so that one is left to lease`;
  throw invalid("--spare", typeof asked === "number" ? asked : showRange(asked), expected);
}

/** The longer run of nodes below or above a range. */
function beside(range: NodeRange | null, { nodeCount }: Shape): NodeRange {
  const { first, last } = range ?? { first: nodeCount, last: nodeCount };
  if (last - first + 1 === nodeCount && range !== null) {
    throw invalid("--backfill", showRange(range), "a range that leaves a node to lease");
  }
  return first >= nodeCount - 1 - last ? { first: 0, last: first - 1 } : { first: last + 1, last: nodeCount - 1 };
}

/** The changes that are safe while clients run. Any other difference is refused. */
function changesTo(record: Meta, shape: Shape, request: InitRequest, nowMs: number): Partial<Meta> {
  const { leasable = record.leasable, backfill = record.backfill, maxReserveMs = record.maxReserveMs } = request;
  const floor = request.floor === undefined ? record.floor : floorTick(request.floor, shape, nowMs);
  const mismatch = (setting: string, stored: unknown, asked: unknown, remedy: string) =>
    new GraupelError(
      "SETTINGS_MISMATCH",
      `Namespace "${request.namespace}" has ${setting} ${stored}, but this command asks for ${asked}. ${remedy}`,
    );
  const fixed = `That cannot change: leave the flag out. "graupel reserve" sets leasable nodes aside.`;

  if (showRange(leasable) !== showRange(record.leasable)) {
    throw mismatch("--leasable", showRange(record.leasable), showRange(leasable), fixed);
  }
  if (!covers(backfill, record.backfill)) {
    throw mismatch("--backfill", showRange(record.backfill), showRange(backfill), fixed);
  }
  // A higher floor than asked for keeps the same promise, and is what a fence leaves.
  if (floor > record.floor) {
    const stored = record.floor < 0 ? "none" : timeAfter(shape, record.floor);
    throw mismatch("--floor", stored, timeAfter(shape, floor), `Only "graupel fence" raises it.`);
  }
  if (maxReserveMs < record.maxReserveMs) {
    throw mismatch("--max-reserve-ms", record.maxReserveMs, maxReserveMs, "It can only rise: a fence relies on it.");
  }
  checkFits("--backfill", backfill, shape);
  checkApart(backfill, leasable);

  // A deploy script that repeats its flags after a fence must not hand back the very nodes that the fence took away.
  const addsBackfill = !covers(record.backfill, backfill) && (record.floor < 0 || request.neverUsed);
  const spare = request.spare === undefined ? spareOf(record) : spareRange(request.spare, leasable);
  if (request.spare !== undefined) checkBesideReservedNodes({ ...record, spare });
  return {
    ...(addsBackfill && { backfill }),
    // A node that was ordinary until now may have a lease that the store forgot.
    ...(showRange(spare) !== showRange(spareOf(record)) && { spare, spareFloor: record.floor }),
    ...failoverChanges(record, request),
    ...(maxReserveMs > record.maxReserveMs && { maxReserveMs }),
  };
}

function checkBesideReservedNodes(meta: Meta): void {
  const spare = spareOf(meta);
  if (spare === null || (poolOf(meta).size > 0 && poolOf(meta, spare).size > 0)) return;
  throw invalid(
    "--spare",
    showRange(spare),
    "a range that leaves a spare node and one to lease, besides the reserved nodes",
  );
}

function checkFits(flag: string, range: NodeRange | null, { nodeCount }: Shape): void {
  if (range === null || range.last < nodeCount) return;
  throw invalid(flag, showRange(range), `within the layout's nodes, 0-${nodeCount - 1}`);
}

function checkApart(backfill: NodeRange | null, leasable: NodeRange): void {
  if (backfill === null || backfill.first > leasable.last || backfill.last < leasable.first) return;
  throw invalid("--backfill", showRange(backfill), `apart from the leasable nodes, ${showRange(leasable)}`);
}
