// A layout's two conversions, as SQL. The arithmetic is on integers, and no result depends on the session's time zone.
import { placeField, type Shape } from "../layout/shape.ts";
import { spellLayout } from "../layout/spelling.ts";
import { tickAt } from "../layout/timeline.ts";

const DAY_MS = 86_400_000;
const MAX_BIGINT = 2n ** 63n - 1n;
const MAX_DATETIME_MS = Date.parse("9999-12-31T23:59:59.999Z");

/** Each assumes that `name` is a plain identifier. */
export const DIALECTS: Readonly<Record<"postgres" | "mysql", (shape: Shape, name: string) => string>> = {
  // Neither function is STRICT, and each uses only immutable operators, so that the planner inlines them.
  postgres(shape, name) {
    const { heading, epoch, elapsedMs, tickIds, lastId, ceiling } = termsOf(shape, shape.lastTick);
    // An interval is multiplied as a float, which is exact for days and for the milliseconds of one day.
    return `${heading}

-- When an ID was minted. NULL for a number that the layout cannot mint.
CREATE OR REPLACE FUNCTION ${name}_time(id bigint) RETURNS timestamptz
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
  SELECT CASE WHEN id BETWEEN 0 AND ${lastId} THEN (
    timestamp '${epoch}'
      + ${elapsedMs} / ${DAY_MS} * interval '1 day'
      + ${elapsedMs} % ${DAY_MS} * interval '1 millisecond'
  ) AT TIME ZONE 'UTC' END
$$;

-- The lowest ID of a moment's tick. Moments outside the layout clamp.
CREATE OR REPLACE FUNCTION ${name}_min_id(moment timestamptz) RETURNS bigint
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
  SELECT CASE WHEN moment IS NOT NULL THEN least(${ceiling}, greatest(0,
    div(extract(epoch FROM moment AT TIME ZONE 'UTC')::numeric * 1000 - ${shape.epochMs}, ${shape.tickMs}) * ${tickIds}
  ))::bigint END
$$;
`;
  },

  // Each body is one RETURN, so no client needs another delimiter.
  mysql(shape, name) {
    const lastTick = Math.min(shape.lastTick, tickAt(shape, MAX_DATETIME_MS));
    const { heading, epoch, elapsedMs, tickIds, lastId, ceiling } = termsOf(shape, lastTick);
    return `${heading}

-- When an ID was minted, in UTC. NULL for a number that the layout cannot mint, and after the year 9999.
DROP FUNCTION IF EXISTS ${name}_time;
CREATE FUNCTION ${name}_time(id BIGINT) RETURNS DATETIME(3) DETERMINISTIC NO SQL SQL SECURITY INVOKER
RETURN CASE WHEN id BETWEEN 0 AND ${lastId} THEN
  TIMESTAMP '${epoch}' + INTERVAL ${elapsedMs} * 1000 MICROSECOND
END;

-- The lowest ID of a moment's tick. The moment is in UTC. Moments outside the layout clamp.
DROP FUNCTION IF EXISTS ${name}_min_id;
CREATE FUNCTION ${name}_min_id(moment DATETIME(6)) RETURNS BIGINT DETERMINISTIC NO SQL SQL SECURITY INVOKER
RETURN LEAST(${ceiling}, GREATEST(0,
  CAST(TIMESTAMPDIFF(MICROSECOND, TIMESTAMP '${epoch}', moment) DIV ${shape.tickMs * 1000} AS DECIMAL(20)) * ${tickIds}
));
`;
  },
};

function termsOf(shape: Shape, lastTick: number) {
  const { epoch, tickMs } = shape.definition;
  const pastLastId = placeField(shape.time, shape.lastTick + 1);
  return {
    heading: `-- For the graupel layout ${spellLayout(shape.definition)}`,
    epoch: epoch.replace("T", " ").replace("Z", ""),
    elapsedMs: `(id >> ${shape.time.shift})${tickMs === 1 ? "" : ` * ${tickMs}`}`,
    tickIds: placeField(shape.time, 1),
    lastId: placeField(shape.time, lastTick + 1) - 1n,
    ceiling: pastLastId > MAX_BIGINT ? MAX_BIGINT : pastLastId,
  };
}
