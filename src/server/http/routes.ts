import type { IncomingMessage } from "node:http";
import type { HttpBindings } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { type Context, Hono } from "hono";
import { Registry } from "prom-client";
import { GraupelError } from "../../core/errors.ts";
import { show } from "../../core/show.ts";
import { inspect } from "../../inspect/index.ts";
import type { LayoutName } from "../../layout/presets.ts";
import { parseCount } from "../ids.ts";
import { PAGE } from "../page.ts";
import type { Service } from "../service.ts";
import { OPENAPI } from "./openapi.ts";
import { BODY_TOO_LARGE, readParameters } from "./parameters.ts";
import { json, manyIds, oneId, problem, type Reply, send } from "./replies.ts";

type Env = { Bindings: HttpBindings };
type Handler = (request: IncomingMessage, path: Record<string, string>) => Reply | Promise<Reply>;

const READS = ["GET", "HEAD"];
/** A HEAD would mint IDs that nobody sees. */
const MINTS = ["GET", "POST"];

export function createRoutes(service: Service): Hono<Env> {
  const app = new Hono<Env>();
  const answer = ({ env }: Context<Env>, reply: Reply) => {
    send(env.outgoing, reply, service.draining);
    return RESPONSE_ALREADY_SENT;
  };
  const route = (methods: readonly string[], path: string, handler: Handler) =>
    app.all(path, async (context) => {
      const request = context.env.incoming;
      if (methods.includes(request.method as string))
        return answer(context, await handler(request, context.req.param()));
      const error = new GraupelError("INVALID_ARGUMENT", `This path takes ${methods.join(" or ")}.`);
      return answer(context, problem(service.failure("http", error), 405, { allow: methods.join(", ") }));
    });

  route(MINTS, "/v1/id", async (request) => {
    const { format, prefix } = await readParameters(request, ["format", "prefix"]);
    const [id] = await service.ids.nextMany(1, format, prefix);
    return oneId(String(id), request.headers.accept);
  });
  route(MINTS, "/v1/ids", async (request) => {
    const { count, format, prefix } = await readParameters(request, ["count", "format", "prefix"]);
    return manyIds(await service.ids.nextMany(parseCount(count), format, prefix), request.headers.accept);
  });
  route(MINTS, "/v1/sequences/:name/id", async (request, { name }) => {
    const { scope } = await readParameters(request, ["scope"]);
    const [value] = await service.sequences.nextMany(name as string, scope, 1);
    return oneId(String(value), request.headers.accept);
  });
  route(MINTS, "/v1/sequences/:name/ids", async (request, { name }) => {
    const { count, scope } = await readParameters(request, ["count", "scope"]);
    return manyIds(await service.sequences.nextMany(name as string, scope, parseCount(count)), request.headers.accept);
  });
  route(READS, "/v1/inspect/:id", async (request, { id }) => {
    const { layout = service.layout } = await readParameters(request, ["layout"]);
    return json(inspect(id as string, { layout: layout as LayoutName }));
  });
  route(READS, "/v1/nodes", async () => json(await service.nodes()));

  route(READS, "/healthz", () => json({ status: "ok" }));
  route(READS, "/readyz", () => service.checkReady().then(() => json({ status: "ok" }), notReady));
  route(READS, "/metrics", async () => ({
    status: 200,
    type: Registry.PROMETHEUS_CONTENT_TYPE,
    body: await service.scrape(),
  }));

  route(READS, "/openapi.json", () => json(OPENAPI));
  route(READS, "/", () => PAGE);

  /** A probe shows no token, so it is told the code alone: the message may name the store's host. */
  function notReady(thrown: unknown): Reply {
    const { code, retryAfterMs } = service.failure("http", thrown);
    return problem(new GraupelError(code, "This server is not ready to mint. Ask another.", { retryAfterMs }), 503);
  }

  app.notFound(({ req }) => {
    throw new GraupelError("NOT_FOUND", `There is nothing at ${show(req.path)}. /openapi.json lists the paths.`);
  });
  app.onError((thrown, context) => {
    const error = service.failure("http", thrown);
    return answer(context, error === BODY_TOO_LARGE ? problem(error, 413, { connection: "close" }) : problem(error));
  });
  return app;
}
