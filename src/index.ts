// The `graupel` entry for Node, Bun and Deno: the portable one, plus opening a store by URL.
import { hostname } from "node:os";
import { systemRuntime } from "./core/runtime.ts";
import type { GeneratorOptions, IdGenerator } from "./snowflake/api.ts";
import { openGeneratorOn } from "./snowflake/open.ts";
import { openSharedStore } from "./stores/shared.ts";

export * from "./portable.ts";

/**
 * Leases a node from a store, and mints on it. No ID repeats within one namespace of one store, provided that the
 * store keeps every write that it acknowledged, and that the open generator's memory is never cloned.
 *
 * Open one for each process or thread, and close it on shutdown so that its node is free at once.
 * @throws `NOT_INITIALIZED`, `LAYOUT_MISMATCH`, `CLOCK_SKEW`, a `STORE_…` or `INVALID_…` code, or, after `timeoutMs`
 * with no node free, `NODES_EXHAUSTED`.
 */
export function openGenerator<Id extends bigint = bigint>(options: GeneratorOptions<Id>): Promise<IdGenerator<Id>> {
  const owner = { host: hostname(), pid: process.pid };
  return openGeneratorOn(
    { runtime: systemRuntime, openStore: openSharedStore, owner },
    options,
  ) as Promise<IdGenerator> as Promise<IdGenerator<Id>>;
}
