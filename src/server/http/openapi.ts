// What /openapi.json gives. A test holds real responses against it.
import { VERSION } from "../../core/version.ts";
import { FORMAT_NAMES, PREFIXED_NAMES, READERS } from "../../formats/registry.ts";
import { MAX_CONVERSIONS, MAX_COUNT } from "../limits.ts";
import { JSON_TYPE, PROBLEM_TYPE } from "./replies.ts";

type Schema = Readonly<Record<string, unknown>>;
type Schemas = Readonly<Record<string, Schema>>;

const string = { type: "string" };
const integer = { type: "integer" };
const time = { type: "string", description: "In ISO 8601 form." };
const id = { type: "string", description: "Always a string: JSON parsers round large numbers." };
const ref = (name: string) => ({ $ref: `#/components/schemas/${name}` });
const arrayOf = (items: Schema) => ({ type: "array", items });
const mapOf = (values: Schema) => ({ type: "object", additionalProperties: values });
const orNull = (schema: Schema) => ({ anyOf: [schema, { type: "null" }] });
const object = (required: Schemas, optional: Schemas = {}) => ({
  type: "object",
  properties: { ...required, ...optional },
  required: Object.keys(required),
});

const SCHEMAS = {
  Id: object({ id }),
  Ids: object({ ids: arrayOf(id) }),
  Tokens: object({ tokens: arrayOf(string) }),
  Health: object({ status: { const: "ok" } }),
  Problem: object(
    {
      type: string,
      title: string,
      status: integer,
      detail: string,
      code: { ...string, description: "Stable, and meant for programs." },
      retryable: { type: "boolean" },
    },
    { retryAfterMs: { type: "number" } },
  ),
  Inspection: object(
    {
      kind: { enum: ["snowflake", ...READERS.map(({ kind }) => kind)] },
      id,
      fields: mapOf({ type: ["integer", "string"] }),
      widths: mapOf(integer),
    },
    {
      time,
      node: integer,
      sequence: integer,
      version: integer,
      prefix: string,
      notes: arrayOf(object({ code: { ...string, description: "Stable, and meant for programs." }, message: string })),
    },
  ),
  Layout: object({
    epoch: time,
    tickMs: integer,
    fields: { ...mapOf(integer), description: "Each field's width in bits, from high bits to low." },
    bits: integer,
    nodeCount: integer,
    idsPerSecond: { type: "number" },
    end: time,
  }),
  NodeRange: object({ first: integer, last: integer }),
  Nodes: object({
    namespace: string,
    now: time,
    layout: { type: "object" },
    leasable: ref("NodeRange"),
    spare: orNull(ref("NodeRange")),
    backfill: orNull(ref("NodeRange")),
    floor: orNull(time),
    spareFloor: orNull(time),
    maxReserveMs: integer,
    replicas: integer,
    failover: { enum: ["takeover", "lossless"] },
    takeoverMarginMs: integer,
    term: orNull(object({ id: string, number: integer, since: time })),
    halted: { type: "boolean", description: 'Whether sequences and backfills wait for "graupel resume".' },
    skipped: id,
    barredBy: { enum: ["takeover", "operator", null] },
    pool: object({ total: integer, held: integer, expired: integer, free: integer, freeAt: orNull(time) }),
    nodes: arrayOf(
      object({
        node: integer,
        fields: mapOf(integer),
        state: { enum: ["held", "expired", "closed"] },
        from: time,
        until: time,
        claimedAt: orNull(time),
        renewedAt: orNull(time),
        closedAt: orNull(time),
        fenced: { type: "boolean" },
        freeAt: orNull(time),
        short: { enum: ["on-demand", "fallback", null] },
        maxLagMs: integer,
        owner: orNull(object({ host: string, pid: integer })),
      }),
    ),
    reservedNodes: arrayOf(
      object(
        { node: integer, fields: mapOf(integer), name: string, from: time, complete: { type: "boolean" } },
        { last: integer },
      ),
    ),
    releases: arrayOf(object({ node: integer, fields: mapOf(integer), name: string, from: time }, { last: integer })),
    unreadable: arrayOf(object({ key: string, node: orNull(integer), error: { type: "object" } })),
    sequences: arrayOf(
      object({
        name: string,
        mode: { enum: ["block", "strict"] },
        ...{ start: id, max: id, step: id, offset: id, next: id, left: id, floor: orNull(id), halted: orNull(id) },
        awaitsResume: { type: "boolean" },
        afterFailover: orNull(string),
        usedShare: { type: "number" },
      }),
    ),
  }),
};

const count = { type: "integer", minimum: 1, maximum: MAX_COUNT };
const kind = {
  format: { enum: FORMAT_NAMES, default: "snowflake" },
  prefix: { ...string, description: `Of a ${PREFIXED_NAMES}.` },
};
const scope = { ...string, description: "A counter of its own within the sequence: 1 to 200 bytes in UTF-8." };
const convertible = (name: string) => ({
  prefix: { ...string, description: "The kind of entity, with which each of its tokens starts." },
  [name]: { ...arrayOf(string), maxItems: MAX_CONVERSIONS },
});

const inPath = (name: string) => [{ name, in: "path", required: true, schema: string }];
const inQuery = (schemas: Schemas, required: boolean) =>
  Object.entries(schemas).map(([name, schema]) => ({ name, in: "query", required, explode: false, schema }));
const asJson = (name: keyof typeof SCHEMAS) => ({ [JSON_TYPE]: { schema: ref(name) } });
const asText = (type: string) => ({ [type]: { schema: string } });

function operation(operationId: string, summary: string, content: Schema) {
  const problem = { [PROBLEM_TYPE]: { schema: ref("Problem") } };
  const retryAfter = { "Retry-After": { description: "Seconds, if it is retryable.", schema: integer } };
  return {
    operationId,
    summary,
    responses: {
      200: { description: summary, content },
      503: {
        description: "Try again, or ask another server. The code is OVERLOADED if too much is waiting.",
        headers: retryAfter,
        content: problem,
      },
      default: {
        description:
          "An RFC 9457 problem, also for a request that is malformed (400), slow (408) or too large (413, 431).",
        content: problem,
      },
    },
  };
}

function getOrPost(
  name: string,
  summary: string,
  reply: keyof typeof SCHEMAS,
  required: Schemas,
  optional: Schemas = {},
) {
  const content = { ...asJson(reply), ...asText("text/plain") };
  const parameters = [...inQuery(required, true), ...inQuery(optional, false)];
  const requestBody = {
    description: "Each of these may be in the query instead.",
    content: { [JSON_TYPE]: { schema: object(required, optional) } },
  };
  return {
    get: { ...operation(`get${name}`, summary, content), parameters },
    post: { ...operation(`post${name}`, summary, content), requestBody },
  };
}

function open(operationId: string, summary: string, content: Schema) {
  return { get: { ...operation(operationId, summary, content), security: [] } };
}

export const OPENAPI: Schema = {
  openapi: "3.1.0",
  info: { title: "graupel", version: VERSION, description: "IDs that never repeat across a fleet." },
  security: [{ token: [] }, {}],
  paths: {
    "/v1/id": getOrPost("Id", "A new ID.", "Id", {}, kind),
    "/v1/ids": getOrPost("Ids", "New IDs.", "Ids", { count }, kind),
    "/v1/sequences/{name}/id": {
      parameters: inPath("name"),
      ...getOrPost("SequenceId", "The next value of a sequence.", "Id", {}, { scope }),
    },
    "/v1/sequences/{name}/ids": {
      parameters: inPath("name"),
      ...getOrPost("SequenceIds", "The next values of a sequence.", "Ids", { count }, { scope }),
    },
    "/v1/encode": getOrPost("Encode", "The opaque tokens of these IDs.", "Tokens", convertible("ids")),
    "/v1/decode": getOrPost("Decode", "The IDs in these opaque tokens.", "Ids", convertible("tokens")),
    "/v1/inspect/{id}": {
      parameters: [
        ...inPath("id"),
        ...inQuery({ layout: { ...string, description: "Default: the server's." } }, false),
      ],
      get: operation("inspect", "Which kind of ID this is, and what it holds.", asJson("Inspection")),
    },
    "/v1/layout": { get: operation("getLayout", "The layout of this server's Snowflake IDs.", asJson("Layout")) },
    "/v1/nodes": { get: operation("getNodes", "Who holds which node, and until when.", asJson("Nodes")) },
    "/metrics": { get: operation("getMetrics", "Metrics for Prometheus.", asText("text/plain")) },
    "/healthz": open("getHealth", "The process is serving.", asJson("Health")),
    "/readyz": open("getReadiness", "The process can mint.", asJson("Health")),
    "/openapi.json": open("getOpenApi", "This document.", { [JSON_TYPE]: { schema: { type: "object" } } }),
    "/": open("getPage", "A page to inspect IDs and see the fleet.", asText("text/html")),
  },
  components: { schemas: SCHEMAS, securitySchemes: { token: { type: "http", scheme: "bearer" } } },
};
