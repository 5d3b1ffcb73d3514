// Each figure's values at a scrape, across the sources of one registry or meter.
import type { IdGenerator } from "../../snowflake/api.ts";
import { type Description, GENERATOR_FIGURES, IDS, LAYOUT_FIGURES, READY, SEQUENCE_FIGURES } from "./figures.ts";
import type { Shown } from "./sources.ts";

export type Labels = Readonly<Record<string, string>>;

interface Sample {
  readonly labels: Labels;
  readonly value: number;
}

interface Metric extends Description {
  readonly samples: (shown: Shown) => Sample[];
}

/** Before its first grant, reading a shared generator's `layout` can open it. */
function hasHadGrant(ids: IdGenerator): boolean {
  return ids.status().node >= 0;
}

export const METRICS: readonly Metric[] = [
  ...[READY, IDS, ...GENERATOR_FIGURES].map((figure) => ({
    ...figure,
    samples: ({ generators }: Shown) =>
      [...generators].map(([generator, ids]) => ({
        labels: { generator, ...(figure === IDS && { format: "snowflake" }) },
        value: figure.read(ids.status()),
      })),
  })),
  ...LAYOUT_FIGURES.map((figure) => ({
    ...figure,
    samples: ({ generators }: Shown) =>
      [...generators]
        .filter(([, ids]) => hasHadGrant(ids))
        .map(([generator, ids]) => ({ labels: { generator }, value: figure.read(ids.layout) })),
  })),
  ...SEQUENCE_FIGURES.map((figure) => ({
    ...figure,
    samples: ({ sequences }: Shown) =>
      [...sequences].map(([sequence, values]) => ({ labels: { sequence }, value: figure.read(values.status()) })),
  })),
];
