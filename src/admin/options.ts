// Checks what callers of graupel/admin pass, before any store is asked.
import { checkBoolean, checkInteger, checkName, checkOptions, checkSignal, invalid } from "../core/check.ts";
import { GraupelError } from "../core/errors.ts";
import { systemRuntime } from "../core/runtime.ts";
import { showTime } from "../core/show.ts";
import { toUnixMs } from "../core/time.ts";
import type { NodeRange } from "../layout/node-set.ts";
import { resolveLayout } from "../layout/presets.ts";
import { MAX_RESERVE_MS } from "../lease/reserve.ts";
import type { NamespaceRequest } from "../namespace/namespace.ts";
import { run } from "../records/run.ts";
import type { Steps } from "../records/steps.ts";
import { MAX_REPLICAS, type Store } from "../stores/contract.ts";
import { checkStore } from "../stores/use.ts";
import type { AdminOptions, InitOptions } from "./api.ts";
import type { InitRequest } from "./init.ts";

export const DEFAULT_FENCE_MARGIN_MS = 60_000;
export const MAX_MARGIN_MS = 86_400_000;
export const MAX_TAKEOVER_MARGIN_MS = 3_600_000;

/** The namespace that a call works on, and the layout that the caller insists on, if any. */
export type AdminRequest = Pick<NamespaceRequest, "namespace" | "shape">;

export interface AdminTarget extends AdminRequest {
  readonly store: Store;
  readonly signal: AbortSignal | undefined;
  perform<Result>(steps: Steps<Result>): Promise<Result>;
}

/** `own` names the options that the function `caller` takes besides the common ones. */
export function targetOf(caller: string, options: AdminOptions, own: readonly string[] = []): AdminTarget {
  checkOptions(caller, options, ["store", "namespace", "layout", "signal", ...own]);
  const { namespace = "default", layout } = options;
  const signal = checkSignal(options.signal);
  const store = checkOpenStore("store", options.store);
  return {
    store,
    namespace: checkName("namespace", namespace),
    shape: layout === undefined ? undefined : resolveLayout(layout),
    signal,
    perform: (steps) => run(steps, store, systemRuntime, { signal }),
  };
}

/** Opening a URL takes Node's own modules, and this entry must do without them. */
export function checkOpenStore(name: string, option: Store): Store {
  const store = checkStore(option);
  if (typeof store !== "string") return store;
  const message = `${name} must be a Store here, and not text. Open a URL or a path with openStore of "graupel/stores".`;
  throw new GraupelError("INVALID_ARGUMENT", message);
}

type InitSettings = Omit<InitRequest, "namespace" | "shape" | "embedded">;
type Check<Name extends keyof InitSettings> = (name: string, value: InitOptions[Name]) => InitSettings[Name];

const INIT_CHECKS: { readonly [Name in keyof Required<InitSettings>]: Check<Name> } = {
  leasable: checkRange,
  spare: (name, value) => (typeof value === "object" ? checkRange(name, value) : checkNode(name, value)),
  backfill: (name, value) => (value === null ? null : checkRange(name, value)),
  neverUsed: checkBoolean,
  floor: checkFloor,
  maxReserveMs: (name, value) => checkInteger(name, value, 1, MAX_RESERVE_MS),
  replicas: (name, value) => checkInteger(name, value, 0, MAX_REPLICAS),
  failover(name, value) {
    if (value === "takeover" || value === "lossless") return value;
    throw invalid(name, value, `"takeover" or "lossless"`);
  },
  takeoverMarginMs: (name, value) => checkInteger(name, value, 0, MAX_TAKEOVER_MARGIN_MS),
};

export const INIT_OPTIONS = Object.keys(INIT_CHECKS) as readonly (keyof InitSettings)[];

export function checkInitSettings(options: InitOptions): InitSettings {
  const given = INIT_OPTIONS.filter((name) => options[name] !== undefined);
  return Object.fromEntries(given.map((name) => [name, INIT_CHECKS[name](name, options[name] as never)]));
}

function checkNode(name: string, value: unknown, min = 0): number {
  return checkInteger(name, value, min, Number.MAX_SAFE_INTEGER);
}

function checkRange(name: string, range: NodeRange | undefined): NodeRange {
  const { first, last } = checkOptions(name, range as NodeRange, ["first", "last"]);
  return { first: checkNode(`${name}.first`, first), last: checkNode(`${name}.last`, last, first) };
}

/** A number could be an ID, or a time in either unit, and a floor is never lowered. */
export function checkFloor(name: string, floor: InitOptions["floor"]): string {
  if (typeof floor === "string" || typeof floor === "bigint") return `${floor}`;
  if (typeof floor === "object") return showTime(toUnixMs(name, floor));
  throw invalid(name, floor, "a Date, an ID as a bigint, or either as text");
}
