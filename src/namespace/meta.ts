// A namespace's own record: the settings on which all its clients must agree.
import { GraupelError } from "../core/errors.ts";
import type { Runtime } from "../core/runtime.ts";
import { defaultSpare, type NodeRange } from "../layout/node-set.ts";
import { isIntegerFrom, parseRecord, type Stored, type Unchecked } from "../records/record.ts";
import { get, type Steps } from "../records/steps.ts";
import { update } from "../records/update.ts";

export const DEFAULT_MAX_RESERVE_MS = 300_000;

/** `<namespace>/meta` */
export interface Meta {
  /** Only ever compared here: leases know ticks and node numbers, not bits. */
  readonly layout: object;
  readonly leasable: NodeRange;
  /** The top leasable nodes, which give short grants only. The first release leaves it out: read it by `spareOf`. */
  readonly spare?: NodeRange | null | undefined;
  /** The nodes that backfills may take. None is ever leased. */
  readonly backfill: NodeRange | null;
  /** No grant starts at or below this tick; -1 bars none. */
  readonly floor: number;
  /** No grant reaches further ahead than this, which is how a fence knows where they all end. */
  readonly maxReserveMs: number;
}

export function spareOf({ spare, leasable }: Meta): NodeRange | null {
  return spare === undefined ? defaultSpare(leasable) : spare;
}

/** The leasable nodes that are not spare. There is always one. */
export function ordinaryOf(meta: Meta): NodeRange {
  const { first, last } = meta.leasable;
  return { first, last: (spareOf(meta)?.first ?? last + 1) - 1 };
}

export function metaKey(namespace: string): string {
  return `${namespace}/meta`;
}

export function* readMeta(namespace: string): Steps<Stored<Meta> | undefined> {
  const bytes = yield* get(metaKey(namespace));
  return bytes === undefined ? undefined : parseMeta(metaKey(namespace), bytes);
}

export function parseMeta(key: string, bytes: string): Stored<Meta> {
  return parseRecord<Meta>(key, bytes, isMeta);
}

/** `update`, of a namespace that exists. @throws `NOT_INITIALIZED` */
export function updateMeta(
  namespace: string,
  known: Stored<Meta> | undefined,
  change: (current: Stored<Meta>) => Meta,
  runtime: Runtime,
): Steps<Stored<Meta>> {
  const changeIfPresent = (current: Stored<Meta> | undefined) => {
    if (current === undefined) throw notInitialized(namespace);
    return change(current);
  };
  return update({ key: metaKey(namespace), known, parse: parseMeta }, changeIfPresent, runtime);
}

function isNodeRange(value: unknown): value is NodeRange {
  const { first, last }: Unchecked = Object(value);
  return isIntegerFrom(0, first) && isIntegerFrom(first, last);
}

function isMeta({ layout, leasable, spare, backfill, floor, maxReserveMs }: Unchecked): boolean {
  return (
    Object(layout) === layout &&
    isNodeRange(leasable) &&
    (spare === undefined ||
      spare === null ||
      (isNodeRange(spare) && spare.first > leasable.first && spare.last === leasable.last)) &&
    (backfill === null ||
      (isNodeRange(backfill) && (backfill.first > leasable.last || backfill.last < leasable.first))) &&
    isIntegerFrom(-1, floor) &&
    isIntegerFrom(1, maxReserveMs)
  );
}

export function notInitialized(namespace: string): GraupelError {
  return new GraupelError(
    "NOT_INITIALIZED",
    `This store has no namespace "${namespace}". If it is new, run "graupel init" or pass create: true. If it has minted before, the URL is wrong or the store lost its data: see docs/operations.md before you start it again.`,
  );
}
