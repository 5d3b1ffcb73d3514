import { invalid } from "../core/check.ts";
import { type Layout, layoutOf } from "./layout.ts";
import { type LayoutDefinition, type Shape, shapeOf } from "./shape.ts";

/** The layouts that come with graupel. */
export interface Presets {
  /** 1,024 nodes, each minting up to 4,096 IDs a millisecond, from 2020 to 2089. */
  readonly default: Layout;
  /** Fits a JavaScript number: 32 nodes, 128 IDs a millisecond each. */
  readonly safe53: Layout;
  readonly twitter: Layout;
  readonly discord: Layout;
  /** With the epoch that real media IDs have. */
  readonly instagram: Layout;
  /** Sonyflake version 1. */
  readonly sonyflake: Layout;
  readonly sonyflake2: Layout;
  /** It has no node field, so one generator mints at a time. */
  readonly mastodon: Layout;
  /** The defaults of Baidu's UidGenerator. They ran out in 2024, so it only decodes. */
  readonly baidu: Layout;
  readonly tsid: Layout;
}

/** The name of a preset. */
export type LayoutName = keyof Presets;

function preset(epoch: string, tickMs: number, fields: LayoutDefinition["fields"]): Layout {
  return layoutOf(shapeOf({ epoch, tickMs, fields }));
}

/** The layouts that come with graupel. */
export const layouts: Presets = Object.freeze({
  default: preset("2020-01-01", 1, { time: 41, node: 10, sequence: 12 }),
  safe53: preset("2020-01-01", 1, { time: 41, node: 5, sequence: 7 }),
  twitter: preset("2010-11-04T01:42:54.657Z", 1, { time: 41, datacenter: 5, worker: 5, sequence: 12 }),
  discord: preset("2015-01-01", 1, { time: 42, worker: 5, process: 5, sequence: 12 }),
  instagram: preset("2011-08-24T21:07:01.721Z", 1, { time: 41, shard: 13, sequence: 10 }),
  sonyflake: preset("2014-09-01", 10, { time: 39, sequence: 8, machine: 16 }),
  sonyflake2: preset("2025-01-01", 10, { time: 39, sequence: 8, machine: 16 }),
  mastodon: preset("1970-01-01", 1, { time: 48, sequence: 16 }),
  baidu: preset("2016-05-20T00:00:00+08:00", 1000, { time: 28, worker: 22, sequence: 13 }),
  tsid: preset("2020-01-01", 1, { time: 42, node: 10, sequence: 12 }),
});

/** Resolves a `layout` option. It goes by the layout's data, so one from another copy of the package works too. */
export function resolveLayout(layout: Layout | LayoutName): Shape {
  if (typeof layout === "object" && layout !== null) return shapeOf(layout);
  if (Object.hasOwn(layouts, layout)) return shapeOf(layouts[layout]);
  throw invalid(
    "layout",
    layout,
    `made by defineLayout, or one of: ${Object.keys(layouts).join(", ")}`,
    "INVALID_LAYOUT",
  );
}
