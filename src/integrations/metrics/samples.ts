// Each figure's values at a scrape, across the sources of one registry or meter.
import type { IdGenerator } from "../../snowflake/api.ts";
import {
  type Description,
  GENERATOR_FIGURES,
  IDS,
  LAYOUT_FIGURES,
  labelled,
  READY,
  type Sample,
  SEQUENCE_FIGURES,
} from "./figures.ts";
import type { Shown } from "./sources.ts";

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
      [...generators].flatMap(([generator, ids]) =>
        labelled({ generator, ...(figure === IDS && { format: "snowflake" }) }, figure.read(ids.status())),
      ),
  })),
  ...LAYOUT_FIGURES.map((figure) => ({
    ...figure,
    samples: ({ generators }: Shown) =>
      [...generators]
        .filter(([, ids]) => hasHadGrant(ids))
        .flatMap(([generator, ids]) => labelled({ generator }, figure.read(ids.layout))),
  })),
  ...SEQUENCE_FIGURES.map((figure) => ({
    ...figure,
    samples: ({ sequences }: Shown) =>
      [...sequences].flatMap(([sequence, values]) => labelled({ sequence }, figure.read(values.status()))),
  })),
];
