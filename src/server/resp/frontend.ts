import { connectionServer } from "../connection-server.ts";
import type { Frontend } from "../listener.ts";
import type { Service } from "../service.ts";
import type { Endpoint } from "../settings.ts";
import { RespConnection } from "./connection.ts";

export function respFrontend(service: Service, endpoint: Endpoint): Frontend {
  const server = connectionServer(service, endpoint, (socket) => new RespConnection(socket, service));
  return { protocol: "resp", scheme: "redis", ...server };
}
