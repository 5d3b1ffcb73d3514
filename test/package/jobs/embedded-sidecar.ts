// A program that embeds the sidecar, with every name that the first release's `graupel/server` exports.
import { type IdServer, openServer, type SequenceMode, type ServerEvent, type ServerOptions } from "graupel/server";

async function main(): Promise<Record<string, boolean>> {
  const globals = [Request, Response];
  const events: ServerEvent[] = [];
  const orders: SequenceMode = "block";
  const options: ServerOptions = { store: "memory:", port: 0, sequences: { orders }, onEvent: (e) => events.push(e) };
  await using server: IdServer = await openServer(options);
  const get = async (path: string) => (await fetch(server.url + path)).text();
  return {
    listening: events[0]?.type === "listening" && events[0].url === server.url,
    id: /\d{18}/.test(await get("/v1/id")),
    routed: (await get("/openapi.json")).includes('"openapi"'),
    metrics: (await get("/metrics")).includes('\ngraupel_requests_total{protocol="http"} 3\n'),
    page: (await get("/")).includes("<script>"),
    globals: globals[0] === Request && globals[1] === Response,
  };
}

void main().then((checks) => console.log(JSON.stringify(checks)));
