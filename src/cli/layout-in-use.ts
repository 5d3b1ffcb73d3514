// For commands that only compute: the layout named, or that of a store's namespace.
import type { Option } from "commander";
import { systemRuntime } from "../core/runtime.ts";
import { resolveLayout } from "../layout/presets.ts";
import type { Shape } from "../layout/shape.ts";
import { openNamespace } from "../namespace/namespace.ts";
import { layoutFlag, namespaceFlag, storeFlag } from "./flags.ts";
import type { Io } from "./io.ts";
import { namedTarget, type TargetFlags } from "./target.ts";
import { withNamespace } from "./with-namespace.ts";

export const layoutInUseFlags = (): Option[] => [layoutFlag(), storeFlag("only to read its layout"), namespaceFlag()];

/** With a store, a layout that is named must be the store's. Writes nothing. */
export async function layoutInUse(flags: TargetFlags, io: Io): Promise<Shape> {
  if (flags.store === undefined) return resolveLayout(flags.layout ?? "default");
  const opened = await withNamespace(namedTarget(flags), io, ({ namespace, shape, perform }) =>
    perform(openNamespace({ namespace, shape, create: false }, systemRuntime)),
  );
  return opened.shape;
}
