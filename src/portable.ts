// The `graupel` entry for browsers and edge runtimes: no `node:` module and no dependency.
import { GraupelError } from "./core/errors.ts";
import { systemRuntime } from "./core/runtime.ts";
import type { GeneratorOptions, IdGenerator } from "./snowflake/api.ts";
import { openGeneratorOn } from "./snowflake/open.ts";

export { type ErrorCode, GraupelError } from "./core/errors.ts";
export type { Clock, Instant } from "./core/time.ts";
export type { CallOptions } from "./core/wait.ts";
export { type Branded, type DecodedId, defineLayout, type IdParts, type Layout } from "./layout/layout.ts";
export type { NodeChoice } from "./layout/node-choice.ts";
export type { IdInput } from "./layout/parse.ts";
export { type LayoutName, layouts } from "./layout/presets.ts";
export type { LayoutDefinition } from "./layout/shape.ts";
export type { GeneratorOptions, GeneratorStatus, IdGenerator, StaticGeneratorOptions } from "./snowflake/api.ts";
export type { GeneratorEvent } from "./snowflake/monitor.ts";
export { createStaticGenerator } from "./snowflake/static.ts";
export type { Store } from "./stores/contract.ts";

/** Leases a node from a store, and mints on it. In this runtime `store` must be a `Store`, not a URL. */
export function openGenerator<Id extends bigint = bigint>(options: GeneratorOptions<Id>): Promise<IdGenerator<Id>> {
  return openGeneratorOn(
    { runtime: systemRuntime, openStore, owner: null },
    options,
  ) as Promise<IdGenerator> as Promise<IdGenerator<Id>>;
}

async function openStore(): Promise<never> {
  throw new GraupelError(
    "INVALID_URL",
    "Opening a store by URL needs Node, Bun or Deno. Here, pass a Store, or use createStaticGenerator.",
  );
}
