// What `graupel init` and `graupel fence` do to a store.
import { fenceNodes } from "../src/admin/fence-nodes.ts";
import { type LayoutDefinition, shapeOf } from "../src/layout/shape.ts";
import { type Meta, metaKey } from "../src/namespace/meta.ts";
import { defaultMeta } from "../src/namespace/namespace.ts";
import { runSync } from "../src/records/steps.ts";
import { prepareWrite, send } from "../src/records/write.ts";
import type { SyncStore } from "../src/stores/contract.ts";
import { type Cluster, NAMESPACE } from "./cluster.ts";

export function init({ database, operator }: Cluster, layout: LayoutDefinition, settings: Partial<Meta> = {}): void {
  const meta = { ...defaultMeta(shapeOf(layout)), ...settings };
  runSync(send(prepareWrite(metaKey(NAMESPACE), undefined, meta, operator.runtime)), database);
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
