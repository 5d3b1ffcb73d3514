// What every request passes before any route sees it.
import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import { isIP } from "node:net";
import { GraupelError } from "../../core/errors.ts";
import { show } from "../../core/show.ts";
import type { Service } from "../service.ts";
import type { Endpoint } from "../settings.ts";
import { problem, type Reply } from "./replies.ts";

/** Returns the refusal, if there is one. A caller that may ask for any path is logged in from then on. */
export type Guard = (request: IncomingMessage, caller: { loggedIn: boolean }) => Reply | undefined;

/** They hold no data, and a probe has no token. Any other spelling of these paths is guarded. */
const PUBLIC_PATH = /^\/(?:healthz|readyz|openapi\.json)?(?:\?|$)/;

export function createGuard(service: Service, endpoint: Endpoint): Guard {
  const { isToken, allowAnonymous } = service.settings;
  const checksHost = !allowAnonymous && !("path" in endpoint);
  let lastLocalHost: string | undefined;

  const refuse = (status: number, error: GraupelError, headers?: Record<string, string>) =>
    problem(service.failure("http", error), status, headers);

  /** Without a token, all that keeps a web page from a server on its reader's own host. */
  function whyForeign(headers: IncomingHttpHeaders): string | undefined {
    const { host, origin } = headers;
    if (checksHost && host !== lastLocalHost && host !== undefined) {
      if (!isLocalHost(host)) {
        return `A server with no token answers to localhost and to IP addresses, not to ${show(host)}. Give it a token, or --allow-anonymous.`;
      }
      lastLocalHost = host;
    }
    const site = headers["sec-fetch-site"];
    const crossSite = site === "cross-site" || site === "same-site";
    if (!crossSite && (origin === undefined || origin.split("://")[1] === host)) return undefined;
    return "A server with no token does not answer the pages of other sites.";
  }

  return (request, caller) => {
    const { host, expect } = request.headers;
    if (host === undefined && request.httpVersion === "1.1") {
      const error = new GraupelError("INVALID_ARGUMENT", "A request in HTTP/1.1 must have a Host header.");
      return refuse(400, error, { connection: "close" });
    }
    if (expect !== undefined && request.httpVersion === "1.1" && !/\b100-continue\b/i.test(expect)) {
      return refuse(417, new GraupelError("INVALID_ARGUMENT", "The only expectation that is met is 100-continue."));
    }

    let reason: string | undefined;
    if (isToken === undefined) reason = whyForeign(request.headers);
    else if (!isToken(bearerOf(request.headers))) reason = "Send a valid token, as Authorization: Bearer TOKEN.";
    caller.loggedIn ||= reason === undefined;
    if (reason === undefined || PUBLIC_PATH.test(request.url as string)) return undefined;
    return refuse(isToken === undefined ? 403 : 401, new GraupelError("UNAUTHORIZED", reason));
  };
}

function bearerOf({ authorization = "" }: IncomingHttpHeaders): string {
  return /^bearer /i.test(authorization) ? authorization.slice("bearer ".length).trimStart() : "";
}

/** DNS rebinding needs a name that the page's author controls, which these never are. */
function isLocalHost(host: string): boolean {
  const name = host.replace(/:\d*$/, "").toLowerCase();
  return name === "localhost" || isIP(name.replace(/^\[(.*)\]$/, "$1")) !== 0;
}
