// What `graupel init` and `graupel fence` do to a store.
import { fenceNodes } from "../src/admin/fence-nodes.ts";
import { type LayoutDefinition, shapeOf } from "../src/layout/shape.ts";
import type { Meta } from "../src/namespace/meta.ts";
import { createNamespace, defaultMeta } from "../src/namespace/namespace.ts";
import { runSync } from "../src/records/run.ts";
import type { SyncStore } from "../src/stores/contract.ts";
import type { Cluster } from "./cluster.ts";
import { NAMESPACE } from "./database.ts";

export function init(
  { database, operator }: Cluster,
  layout: LayoutDefinition,
  settings: Partial<Meta> = {},
  neverUsed = true,
): void {
  const meta = { ...defaultMeta(shapeOf(layout)), ...(database.replicated && { replicas: 1 }), ...settings };
  runSync(createNamespace(NAMESPACE, meta, operator.runtime, { neverUsed, overRemains: true }), database);
}

export function fenceNamespace(
  cluster: Cluster,
  layout: LayoutDefinition,
  store: SyncStore,
  latestClockMs: number,
): void {
  runSync(
    fenceNodes({ namespace: NAMESPACE, timeline: shapeOf(layout), latestClockMs }, cluster.operator.runtime),
    store,
  );
}
