// The `graupel` entry for Node, Bun and Deno: the portable one, plus opening a store by URL.
import { hostname } from "node:os";
import { systemRuntime } from "./core/runtime.ts";
import type { GeneratorOptions, IdGenerator, SharedGenerator, SharedGeneratorOptions } from "./snowflake/api.ts";
import { type GeneratorPlatform, getGeneratorOn, openGeneratorOn } from "./snowflake/open.ts";
import { openEmbeddedStore } from "./stores/open-embedded.ts";
import { openSharedStore } from "./stores/shared.ts";

export * from "./portable.ts";

/**
 * This thread's one generator for a store and namespace, across reloads and copies of the package. It touches nothing
 * until it is used, so call it at the top of a module, also one that a build loads. Its IDs are those of `openGenerator`.
 * @throws `SETTINGS_MISMATCH` if it was asked for before with other options; `INVALID_ARGUMENT`, `INVALID_LAYOUT`
 */
export function getGenerator<Id extends bigint = bigint>(options: SharedGeneratorOptions<Id>): SharedGenerator<Id> {
  return getGeneratorOn(platform(), options) as SharedGenerator as SharedGenerator<Id>;
}

/**
 * Leases a node from a store, and mints on it. No ID repeats within one namespace of one store, provided that the
 * store keeps every write that it acknowledged, and that the open generator's memory is never cloned.
 *
 * Open one for each process or thread, and close it on shutdown so that its node is free at once.
 * @throws `NOT_INITIALIZED`, `LAYOUT_MISMATCH`, `CLOCK_SKEW`, a `STORE_…` or `INVALID_…` code, or, after `timeoutMs`
 * with no node free, `NODES_EXHAUSTED`.
 */
export function openGenerator<Id extends bigint = bigint>(options: GeneratorOptions<Id>): Promise<IdGenerator<Id>> {
  return openGeneratorOn(platform(), options) as Promise<IdGenerator> as Promise<IdGenerator<Id>>;
}

function platform(): GeneratorPlatform {
  const owner = { host: hostname(), pid: process.pid };
  return { runtime: systemRuntime, openStore: openSharedStore, openEmbeddedStore, owner };
}
