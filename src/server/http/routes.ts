import { Registry } from "prom-client";
import { ORIGIN_HEADER } from "../../client/protocol.ts";
import { GraupelError } from "../../core/errors.ts";
import { inspect } from "../../inspect/index.ts";
import type { LayoutName } from "../../layout/presets.ts";
import { parseCount } from "../ids.ts";
import type { Batch } from "../listing.ts";
import { andThen } from "../maybe-async.ts";
import { PAGE } from "../page.ts";
import type { Service } from "../service.ts";
import type { Direction } from "../token-codec.ts";
import { OPENAPI } from "./openapi.ts";
import { parseList } from "./parameters.ts";
import { json, manyIds, oneId, problem, type Reply } from "./replies.ts";
import type { Route, RouteRequest } from "./router.ts";

/** Where the IDs of a pair of routes come from. */
type Source = (request: RouteRequest, count: number) => Batch | Promise<Batch>;

const READS = ["GET", "HEAD"];
/** A HEAD would mint IDs that nobody sees. */
const MINTS = ["GET", "POST"];

export function createRoutes(service: Service): Route[] {
  const reading = (path: string, answer: Route["answer"]): Route => ({ path, methods: READS, answer });

  const minting = (base: string, parameters: readonly string[], draw: Source): Route[] => [
    {
      path: `${base}/id`,
      methods: MINTS,
      parameters,
      answer: (request) => andThen(draw(request, 1), (ids) => oneId(`${ids[0]}`, request.accept)),
    },
    {
      path: `${base}/ids`,
      methods: MINTS,
      parameters: ["count", ...parameters],
      answer(request) {
        const count = parseCount(request.parameters.count);
        return request.caller.schedule(count, () =>
          andThen(draw(request, count), (ids) => ({
            ...manyIds(ids, request.accept),
            headers: { [ORIGIN_HEADER]: service.ids.origins },
          })),
        );
      },
    },
  ];

  const converting = (direction: Direction, from: string, to: string): Route => ({
    path: `/v1/${direction}`,
    methods: ["GET", "POST"],
    parameters: ["prefix", from],
    answer({ caller, parameters, accept }) {
      const values = parseList(from, parameters[from]);
      return caller.schedule(values.length, () =>
        manyIds(service.codec.convert(direction, parameters.prefix, values), accept, to),
      );
    },
  });

  /** A probe shows no token, so it is told the code alone: the message may name the store's host. */
  function notReady(thrown: unknown): Reply {
    const { code, retryAfterMs } = service.failure("http", thrown);
    return problem(new GraupelError(code, "This server is not ready to mint. Ask another.", { retryAfterMs }), 503);
  }

  return [
    ...minting("/v1", ["format", "prefix"], ({ parameters }, count) =>
      service.ids.nextMany(count, parameters.format, parameters.prefix),
    ),
    ...minting("/v1/sequences/{name}", ["scope"], ({ segment, parameters }, count) =>
      service.sequences.nextMany(segment, parameters.scope, count),
    ),
    converting("encode", "ids", "tokens"),
    converting("decode", "tokens", "ids"),
    {
      ...reading("/v1/inspect/{id}", ({ segment, parameters: { layout = service.layout } }) =>
        json(inspect(segment, { layout: layout as LayoutName })),
      ),
      parameters: ["layout"],
    },
    reading("/v1/layout", () => json(service.layout)),
    reading("/v1/nodes", async () => json(await service.nodes())),
    reading("/healthz", () => json({ status: "ok" })),
    reading("/readyz", () => service.checkReady().then(() => json({ status: "ok" }), notReady)),
    reading("/metrics", async () => ({
      status: 200,
      type: Registry.PROMETHEUS_CONTENT_TYPE,
      body: await service.scrape(),
    })),
    reading("/openapi.json", () => json(OPENAPI)),
    reading("/", () => PAGE),
  ];
}
