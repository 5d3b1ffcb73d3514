import { checkBoolean, checkFunction, checkInteger } from "../core/check.ts";
import { guardListener } from "../core/events.ts";
import type { Runtime } from "../core/runtime.ts";
import type { Clock } from "../core/time.ts";
import { checkTimeout } from "../core/wait.ts";
import type { MintingOptions } from "./api.ts";
import type { MinterSettings } from "./minter.ts";
import type { GeneratorEvent } from "./monitor.ts";

/** `MintingOptions`, checked and with their defaults. */
export interface GeneratorSettings extends MinterSettings {
  readonly runtime: Runtime;
  readonly clock: Clock;
  readonly coarseClock: boolean;
  readonly timeoutMs: number;
  /** Whether only one node will do. */
  readonly pinned: boolean;
  readonly onDemand: boolean;
  readonly emit: (event: GeneratorEvent) => void;
}

export const MINTING_OPTIONS: readonly (keyof MintingOptions)[] = [
  "layout",
  "spread",
  "maxRollbackMs",
  "timeoutMs",
  "clock",
  "coarseClock",
  "onEvent",
];

const MAX_ROLLBACK_MS = 3_600_000;

/** Resolves all but the layout, which a store may have yet to tell. The rest are those of a static generator. */
export function resolveMinting(options: MintingOptions, runtime: Runtime): Omit<GeneratorSettings, "shape"> {
  const { spread, maxRollbackMs = 1000, timeoutMs, clock, coarseClock = false, onEvent } = options;
  return {
    runtime,
    pinned: true,
    onDemand: false,
    maxRollbackWaitMs: Number.POSITIVE_INFINITY,
    spread: spread === undefined ? undefined : checkBoolean("spread", spread),
    random: runtime.random,
    maxRollbackMs: checkInteger("maxRollbackMs", maxRollbackMs, 0, MAX_ROLLBACK_MS),
    timeoutMs: checkTimeout(timeoutMs),
    clock: checkFunction("clock", clock) ?? runtime.wallMs,
    coarseClock: checkBoolean("coarseClock", coarseClock),
    emit: guardListener(checkFunction("onEvent", onEvent)),
  };
}
