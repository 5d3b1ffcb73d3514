// `graupel reserve --release`: takes a reservation back. Safe to repeat and to race.
//
// Each node's record is brought back to the floor, and only then is the release written to `meta`. The floor must have
// passed, so where the store loses those records, the floor of its takeover or its start wait stands in for them.
import { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { showTime } from "../core/show.ts";
import { checkedTickAt, tickStartMs } from "../layout/timeline.ts";
import type { NodeRecord } from "../lease/node-record.ts";
import type { Meta } from "../namespace/meta.ts";
import { isReservedNode, type Release, rangeOf, releasedFloor, withoutReleased } from "../namespace/reserved-nodes.ts";
import { type NamespaceView, openInTerm } from "../namespace/view.ts";
import { now, type Steps } from "../records/steps.ts";
import type { ReserveNodeResult } from "./api.ts";
import { floorTick } from "./floor.ts";
import { isClosedForGood, reportRelease } from "./nodes.ts";
import type { AdminRequest } from "./options.ts";
import { closeNodes, keptChanging, MAX_ENTRIES, MAX_PASSES, nodesIn, readNodes } from "./reserved-records.ts";

interface ReleaseRequest extends AdminRequest {
  readonly name: string;
  /** A time or an ID. */
  readonly floor: string;
}

/** @throws `NOT_FOUND`, `INVALID_ARGUMENT`, `SETTINGS_MISMATCH`, `NOT_INITIALIZED` */
export function* releaseNodes(request: ReleaseRequest, runtime: Runtime): Steps<ReserveNodeResult> {
  const { namespace, name } = request;
  const view = yield* openInTerm(namespace, request.shape, runtime);
  const { shape } = view;
  const floor = pastFloor(view, request.floor, (yield* now()) ?? runtime.wallMs());

  for (let passes = 0; passes < MAX_PASSES; passes++) {
    const planned = view.meta;
    const isAsPlanned = (meta: Meta) => basisOf(meta) === basisOf(planned);
    const { release, created } = planRelease(view, name, floor);
    const released = withRelease(planned, release);
    const nodes = nodesIn(rangeOf(release)).filter((node) => !isReservedNode(released, node));
    const records = yield* readNodes(namespace, nodes);
    // Confirmed second, so that no record above was closed for a reservation that is unknown here.
    if (!isAsPlanned(yield* view.update((meta) => meta))) continue;

    const least = releasedFloor(released, rangeOf(release));
    const frontierOver = (record: NodeRecord | undefined) =>
      record === undefined || isClosedForGood(shape, record) ? least : Math.max(least, record.frontier);
    // A run that is repeated leaves alone the nodes that generators have taken since.
    const isDue = (record: NodeRecord | undefined) => created || frontierOver(record) !== record?.frontier;
    const due = nodes.filter((node) => isDue(records.readable.get(node)?.record));
    const closing = { nodes: due, records, frontierOver, note: `released by ${name}` };
    if ((yield* closeNodes(view, closing, isAsPlanned))?.length !== 0) continue;

    let recorded = false;
    yield* view.update((meta) => {
      recorded = isAsPlanned(meta);
      return recorded ? withRelease(meta, release) : meta;
    });
    if (recorded) return { ...reportRelease(shape, release), created };
  }
  throw keptChanging(namespace);
}

function pastFloor({ shape }: NamespaceView, text: string, nowMs: number): number {
  const floor = floorTick(text, shape, nowMs);
  if (floor <= checkedTickAt(shape, nowMs)) return floor;
  const floorMs = tickStartMs(shape, floor);
  const message = `--floor means ${showTime(floorMs)}, and the store's time is ${showTime(nowMs)}. Nodes are released only once their user's last ID is in the past: run this again then.`;
  throw new GraupelError("INVALID_ARGUMENT", message, { retryAfterMs: floorMs - nowMs });
}

function planRelease(view: NamespaceView, name: string, floor: number): { release: Release; created: boolean } {
  const entry = view.meta.reservedNodes?.find((it) => it.name === name);
  const earlier = view.meta.releases?.findLast((it) => it.name === name);
  if (entry === undefined) {
    if (earlier !== undefined)
      return { release: { ...earlier, floor: Math.max(floor, earlier.floor) }, created: false };
    const message = `Nothing in "${view.name}" is reserved for "${name}". "graupel nodes" lists the names.`;
    throw new GraupelError("NOT_FOUND", message);
  }
  // An old command that is run again must not take the nodes from their new user.
  if (earlier !== undefined && floor <= earlier.floor) {
    const message = `"${name}" was released with this --floor before, and has been reserved again since. To release it again, give a --floor after ${showTime(tickStartMs(view.shape, earlier.floor))}.`;
    throw new GraupelError("SETTINGS_MISMATCH", message);
  }
  // Closing the records hid the grants that came before the reservation, which all lie below its `from`.
  return { release: { node: entry.node, last: entry.last, name, floor: Math.max(floor, entry.from) }, created: true };
}

/** What a plan goes by. A takeover may have lost the records that it has written. */
function basisOf({ reservedNodes, releases, term }: Meta): string {
  return JSON.stringify([reservedNodes, releases, term?.takeover?.id]);
}

/** A client that has missed a release which is dropped here puts its reservation back, which is safe. */
function withRelease(meta: Meta, release: Release): Meta {
  const isReplaced = ({ name, node, last }: Release) =>
    name === release.name && node === release.node && last === release.last;
  const others = meta.releases?.filter((it) => !isReplaced(it)) ?? [];
  return withoutReleased({ ...meta, releases: [...others, release].slice(-MAX_ENTRIES) });
}
