// For commands that only compute: the layout named, or that of a store's namespace.
import type { Option } from "commander";
import type { AdminOptions } from "../admin/api.ts";
import { targetOf } from "../admin/options.ts";
import { systemRuntime } from "../core/runtime.ts";
import { resolveLayout } from "../layout/presets.ts";
import type { Shape } from "../layout/shape.ts";
import { openNamespace } from "../namespace/namespace.ts";
import { layoutFlag, namespaceFlag, storeFlag } from "./flags.ts";
import type { Io } from "./io.ts";
import { namedTarget, type TargetFlags } from "./target.ts";
import { withStore } from "./with-store.ts";

export const layoutInUseFlags = (storeNote = "only to read its layout"): Option[] => [
  layoutFlag(),
  storeFlag(storeNote),
  namespaceFlag(),
];

/** With a store, a layout that is named must be the store's. Writes nothing. */
export async function layoutInUse(flags: TargetFlags, io: Io): Promise<Shape> {
  if (flags.store === undefined) return resolveLayout(flags.layout ?? "default");
  return withStore(namedTarget(flags), io, storedLayout);
}

export async function storedLayout(options: AdminOptions): Promise<Shape> {
  const { namespace, shape, perform } = await targetOf("storedLayout", options);
  return (await perform(openNamespace({ namespace, shape, create: false }, systemRuntime))).shape;
}
