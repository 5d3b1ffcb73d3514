// Finds a request's route, reads its parameters, and turns whatever is thrown into a problem.
import type { IncomingMessage } from "node:http";
import { unescape as decode } from "node:querystring";
import { GraupelError } from "../../core/errors.ts";
import { show } from "../../core/show.ts";
import type { Caller } from "../connection.ts";
import { andThen } from "../maybe-async.ts";
import type { Service } from "../service.ts";
import { BODY_TOO_LARGE, type Parameters, readParameters } from "./parameters.ts";
import { problem, type Reply } from "./replies.ts";

export interface RouteRequest {
  readonly caller: Caller;
  readonly accept: string | undefined;
  readonly parameters: Parameters;
  /** What the request has in place of the braces in the route's path. */
  readonly segment: string;
}

export interface Route {
  /** As OpenAPI writes it. One segment may be a name in braces. */
  readonly path: string;
  readonly methods: readonly string[];
  /** Without these, the query and the body are ignored. */
  readonly parameters?: readonly string[];
  answer(request: RouteRequest): Reply | Promise<Reply>;
}

/** It never throws or rejects. */
export type Router = (request: IncomingMessage, caller: Caller) => Reply | Promise<Reply>;

export function createRouter(service: Service, routes: readonly Route[]): Router {
  const matches = routes.map((route) => ({ route, segment: "" }));
  const fixed = new Map(
    matches.flatMap((match) => (match.route.path.includes("{") ? [] : [[match.route.path, match]])),
  );
  const patterns = routes.map((route) => ({
    route,
    pattern: new RegExp(`^${route.path.replaceAll(".", "\\.").replace(/\{\w+\}/, "([^/]+)")}$`),
  }));

  function find(target: string): { route: Route; segment: string } {
    const queryAt = target.indexOf("?");
    const plain = fixed.get(queryAt < 0 ? target : target.slice(0, queryAt));
    if (plain !== undefined) return plain;
    const path = pathOf(target);
    for (const { route, pattern } of patterns) {
      const found = pattern.exec(path);
      if (found !== null) return { route, segment: decode(found[1] ?? "") };
    }
    throw new GraupelError("NOT_FOUND", `There is nothing at ${show(path)}. /openapi.json lists the paths.`);
  }

  function dispatch(request: IncomingMessage, caller: Caller): Reply | Promise<Reply> {
    const { route, segment } = find(request.url as string);
    const { methods } = route;
    if (!methods.includes(request.method as string)) {
      const error = new GraupelError("INVALID_ARGUMENT", `This path takes ${methods.join(" or ")}.`);
      return problem(service.failure("http", error), 405, { allow: methods.join(", ") });
    }
    return andThen(route.parameters ? readParameters(request, route.parameters) : {}, (parameters) =>
      route.answer({ caller, accept: request.headers.accept, parameters, segment }),
    );
  }

  function refuse(thrown: unknown): Reply {
    const error = service.failure("http", thrown);
    return error === BODY_TOO_LARGE ? problem(error, 413, { connection: "close" }) : problem(error);
  }

  return (request, caller) => {
    try {
      const reply = dispatch(request, caller);
      return reply instanceof Promise ? reply.catch(refuse) : reply;
    } catch (error) {
      return refuse(error);
    }
  };
}

/** A target may be a whole URL, as a proxy sends it, and may have dot segments or needless escapes. */
function pathOf(target: string): string {
  const url = target.startsWith("/") ? `http://localhost${target}` : target;
  if (!URL.canParse(url)) throw new GraupelError("INVALID_ARGUMENT", "The request's target must be a path or a URL.");
  return new URL(url).pathname.replaceAll(/%[\da-f]{2}/gi, (code) => (/\w/.test(decode(code)) ? decode(code) : code));
}
