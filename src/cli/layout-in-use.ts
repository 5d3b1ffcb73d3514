// For commands that only compute: the layout named, or that of a store's namespace.
import type { AdminOptions } from "../admin/api.ts";
import { targetOf } from "../admin/options.ts";
import { systemRuntime } from "../core/runtime.ts";
import { resolveLayout } from "../layout/presets.ts";
import type { Shape } from "../layout/shape.ts";
import { openNamespace } from "../namespace/namespace.ts";
import { withStore } from "./admin-command.ts";
import type { Io } from "./io.ts";
import type { TargetFlags } from "./target.ts";

/** With a store, a layout that is named must be the store's. Writes nothing. */
export async function layoutInUse(flags: TargetFlags, io: Io): Promise<Shape> {
  if (flags.store === undefined) return resolveLayout(flags.layout ?? "default");
  return withStore(flags, io, storedLayout);
}

export async function storedLayout(options: AdminOptions): Promise<Shape> {
  const { namespace, shape, perform } = targetOf("storedLayout", options);
  return (await perform(openNamespace({ namespace, shape, create: false }, systemRuntime))).shape;
}
