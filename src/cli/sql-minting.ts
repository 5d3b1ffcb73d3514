// A Snowflake generator for one reserved node, in PL/pgSQL.
//
// An ID is made from its position, which is its tick and its sequence field as one number: a full tick carries into the
// next. The position is the sum of two of PostgreSQL's sequences. The counter moves only by nextval, so no two calls get
// the same value. The offset only rises, to keep the sum level with the clock. A call reads the offset before and after
// it draws from the counter, and starts over if that moved. So of two calls, the one with the higher counter never has the
// lower offset, and their positions differ whatever the clock does. Only raising the offset takes a lock.
import type { ReservedNode } from "../admin/nodes.ts";
import { showTime } from "../core/show.ts";
import { placeNode, type Shape } from "../layout/shape.ts";
import { spellLayout } from "../layout/spelling.ts";
import { endMs, tickAt } from "../layout/timeline.ts";
import { createSchema, OWN_SCHEMA } from "../stores/sql/postgres-schema.ts";

export interface Minting {
  readonly namespace: string;
  readonly shape: Shape;
  readonly reserved: ReservedNode;
  /** How the names of the functions and sequences start. */
  readonly prefix: string;
}

/** The places in the functions' text that `format` fills. */
const [SCHEMA, COUNTER, OFFSET, LOGGED, HOME] = ["%1$I", "%2$L", "%3$L", "%4$L", "%5$L"];
/** For the functions that set a sequence, so that those who mint need no right to. */
const AS_OWNER = "LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp";
/** Set for the length of a transaction, once that is sure to wait for the log at its commit. */
const LOGGED_FLAG = "graupel.logged";
/** The offset moves about once a tick, so a second try nearly always succeeds, unless the role may not read it. */
const MAX_TRIES = 1000;

/**
 * One statement, so that it takes effect whole or not at all. The functions name the schema that they were made in, since
 * a caller's search path could lead to others. New sequences go in graupel's schema, where no migration tool drops them.
 * Functions in several schemas may share one set, but two on one node must. Assumes that no name needs quotes.
 */
export function mintingSql(minting: Minting): string {
  const { namespace, shape, reserved, prefix } = minting;
  const layout = `For the graupel layout ${spellLayout(shape.definition)}`;
  return `-- ${prefix}_next_id() mints on node ${reserved.node} of the namespace "${namespace}", which is reserved for "${reserved.name}".
-- Run this in one database only: two that have the same node give the same IDs.
DO $install$
DECLARE
  -- Sequences that exist are used where they are: here, beside a function on this node, or in a usual schema.
  homes name[] := ARRAY(SELECT nspname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace,
    LATERAL (SELECT EXISTS (SELECT FROM pg_proc WHERE pronamespace = relnamespace AND proname = '${prefix}_next_id'
      AND strpos(prosrc, '${nodeTerm(minting)}') > 0)) AS beside (has_node)
    WHERE relname = '${prefix}_id_counter' AND (has_node OR nspname IN (current_schema(), 'public', '${OWN_SCHEMA}'))
    ORDER BY nspname = current_schema() DESC, has_node DESC);
  home name := coalesce(homes[1], '${OWN_SCHEMA}');
  counter text := format('%I.${prefix}_id_counter', home);
  "offset" text := format('%I.${prefix}_id_offset', home);
  logged text := format('%I.${prefix}_id_logged', home);
BEGIN
  IF homes @> '{public,${OWN_SCHEMA}}' THEN
    RAISE EXCEPTION 'The schemas public and ${OWN_SCHEMA} both have ${prefix}_id_counter, and two counters can give the same IDs.'
      USING HINT = 'Drop the three sequences that the text of ${prefix}_next_id() does not name.';
  ELSIF homes = '{}' THEN
    ${createSchema(OWN_SCHEMA)}
  END IF;
  -- Never reset these, and give them no cache.
  EXECUTE format('CREATE SEQUENCE IF NOT EXISTS %s', counter);
  EXECUTE format('CREATE SEQUENCE IF NOT EXISTS %s MINVALUE 0', "offset");
  EXECUTE format('CREATE SEQUENCE IF NOT EXISTS %s', logged);
  IF obj_description(counter::regclass, 'pg_class') <> '${layout}' THEN
    RAISE EXCEPTION '${prefix}_next_id() has another layout here, and IDs of two layouts can collide.'
      USING DETAIL = obj_description(counter::regclass, 'pg_class'), HINT = 'Give graupel sql another --name.';
  END IF;
  EXECUTE format('COMMENT ON SEQUENCE %s IS %L', counter, '${layout}');
${[logFunction, catchUpFunction, nextIdFunction].map((define) => create(define(minting))).join("")}END
$install$;
`;
}

function create(definition: string): string {
  return `
  EXECUTE format($function$
${definition}
  $function$, current_schema(), counter, "offset", logged, home);
`;
}

function logFunction({ prefix }: Minting): string {
  return `    -- A commit waits for the log only if its transaction wrote to it, which nextval seldom does and setval always.
    CREATE OR REPLACE FUNCTION ${SCHEMA}.${prefix}_id_log() RETURNS void
    ${AS_OWNER} AS $$
    BEGIN
      PERFORM setval(${LOGGED}, 1), set_config('${LOGGED_FLAG}', 'on', true);
    END $$`;
}

function catchUpFunction(minting: Minting): string {
  const { shape, prefix } = minting;
  const { bits } = shape.sequence;
  return `    -- Raises the offset so that the next ID has the clock's tick.
    CREATE OR REPLACE FUNCTION ${SCHEMA}.${prefix}_id_catch_up() RETURNS void
    ${AS_OWNER} AS $$
    DECLARE
      due bigint;
      base bigint;
      drawn bigint;
    BEGIN
      -- The lock keeps a slow caller from lowering it. Read before the lock, the clock would be old after any wait.
      PERFORM pg_advisory_xact_lock('pg_class'::regclass::int, ${OFFSET}::regclass::int);
      due := ${dueTick(minting)};
      base := coalesce(pg_sequence_last_value(${OFFSET}), 0);
      drawn := coalesce(pg_sequence_last_value(${COUNTER}), 0);
      IF greatest(due, (base + drawn) >> ${bits}) > ${shape.lastTick} THEN
        RAISE EXCEPTION '${prefix}_next_id() has no ID left: its layout ends at ${showTime(endMs(shape))}.'
          USING ERRCODE = 'sequence_generator_limit_exceeded';
      END IF;
      PERFORM setval(${OFFSET}, greatest(base, (due << ${bits}) - drawn - 1));
      -- Rolling this block back frees the lock at once, as any error does, and leaves the sequence set.
      RAISE SQLSTATE 'GR000';
    EXCEPTION WHEN SQLSTATE 'GR000' THEN
      RETURN;
    END $$`;
}

function nextIdFunction(minting: Minting): string {
  const { shape, prefix } = minting;
  const { time, sequence, lastTick } = shape;
  return `    CREATE OR REPLACE FUNCTION ${SCHEMA}.${prefix}_next_id() RETURNS bigint
    LANGUAGE plpgsql AS $$
    DECLARE
      due bigint := ${dueTick(minting)};
      base bigint;
      pos bigint;
    BEGIN
      IF current_setting('${LOGGED_FLAG}', true) IS DISTINCT FROM 'on' THEN
        IF NOT has_schema_privilege(${HOME}, 'USAGE') THEN
          RAISE insufficient_privilege USING MESSAGE = '${prefix}_next_id() may not use the schema of its sequences.',
            HINT = format('Run GRANT USAGE ON SCHEMA %%I TO %%I.', ${HOME}, current_user);
        END IF;
        PERFORM ${SCHEMA}.${prefix}_id_log();
      END IF;
      FOR tries IN 1..${MAX_TRIES} LOOP
        base := pg_sequence_last_value(${OFFSET});
        pos := base + nextval(${COUNTER});
        CONTINUE WHEN base <> pg_sequence_last_value(${OFFSET});
        IF (pos >> ${sequence.bits}) BETWEEN due AND ${lastTick} THEN
          RETURN ((pos >> ${sequence.bits}) << ${time.shift}) | ((pos & ${sequence.size - 1}) << ${sequence.shift}${nodeTerm(minting)}
        END IF;
        PERFORM ${SCHEMA}.${prefix}_id_catch_up();
        -- The clock may have stepped back since it was read.
        due := ${firstTick(minting)};
      END LOOP;
      RAISE EXCEPTION '${prefix}_next_id() could not read a steady value of ${prefix}_id_offset.'
        USING HINT = 'Grant this role USAGE on that sequence.';
    END $$`;
}

/** How the function's RETURN ends, by which a later install knows its node. */
function nodeTerm({ shape, reserved }: Minting): string {
  return `) | ${placeNode(shape, reserved.node)};`;
}

function firstTick({ shape, reserved }: Minting): number {
  return tickAt(shape, Date.parse(reserved.from));
}

/** The clock's tick, or the node's first if that is later. `extract` would be slower, since it gives a numeric. */
function dueTick(minting: Minting): string {
  const { epochMs, tickMs } = minting.shape;
  const micros = `(date_part('epoch', clock_timestamp()) * 1000000)::bigint - ${BigInt(epochMs) * 1000n}`;
  return `greatest(${firstTick(minting)},\n        (${micros}) / ${tickMs * 1000})`;
}
