// The `graupel` entry for browsers and edge runtimes: no `node:` module and no dependency.
import { GraupelError } from "./core/errors.ts";
import { systemRuntime } from "./core/runtime.ts";
import type { GeneratorOptions, IdGenerator, SharedGenerator, SharedGeneratorOptions } from "./snowflake/api.ts";
import { getGeneratorOn, openGeneratorOn } from "./snowflake/open.ts";

export { type ErrorCode, GraupelError } from "./core/errors.ts";
export type { Clock, Instant } from "./core/time.ts";
export type { CallOptions } from "./core/wait.ts";
export { type Branded, type DecodedId, defineLayout, type IdParts, type Layout } from "./layout/layout.ts";
export type { NodeChoice } from "./layout/node-choice.ts";
export type { IdInput } from "./layout/parse.ts";
export { type LayoutName, layouts } from "./layout/presets.ts";
export type { LayoutDefinition } from "./layout/shape.ts";
export type {
  GeneratorOptions,
  GeneratorStatus,
  IdGenerator,
  SharedGenerator,
  SharedGeneratorOptions,
  StaticGeneratorOptions,
} from "./snowflake/api.ts";
export type { GeneratorEvent } from "./snowflake/monitor.ts";
export { createStaticGenerator } from "./snowflake/static.ts";
export type { Store } from "./stores/contract.ts";

const PLATFORM = { runtime: systemRuntime, openStore, owner: null };

/**
 * This thread's one generator for a store and namespace. It touches nothing until it is used, so call it at the top of
 * a module. In this runtime `store` must be a `Store`, not a URL.
 * @throws `SETTINGS_MISMATCH` if it was asked for before with other options; `INVALID_ARGUMENT`, `INVALID_LAYOUT`
 */
export function getGenerator<Id extends bigint = bigint>(options: SharedGeneratorOptions<Id>): SharedGenerator<Id> {
  return getGeneratorOn(PLATFORM, options) as SharedGenerator as SharedGenerator<Id>;
}

/** Leases a node from a store, and mints on it. In this runtime `store` must be a `Store`, not a URL. */
export function openGenerator<Id extends bigint = bigint>(options: GeneratorOptions<Id>): Promise<IdGenerator<Id>> {
  return openGeneratorOn(PLATFORM, options) as Promise<IdGenerator> as Promise<IdGenerator<Id>>;
}

async function openStore(): Promise<never> {
  throw new GraupelError(
    "INVALID_URL",
    "Opening a store by URL needs Node, Bun or Deno. Here, pass a Store, or use createStaticGenerator.",
  );
}
