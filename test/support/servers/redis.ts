import { ask } from "./ports.ts";
import type { Recipe } from "./recipe.ts";

export const redis: Recipe = {
  programs: ["redis-server"],
  scheme: "redis",
  login: { user: "default" },
  path: "",
  hasTlsPort: true,
  command: ({ directory, port, tlsPort, password, certificate }, args) => [
    ...["redis-server", "--port", `${port}`, "--bind", "127.0.0.1", "--dir", directory, "--databases", "1024"],
    ...["--appendonly", "yes", "--appendfsync", "always", "--save", ""],
    ...(password ? ["--requirepass", password] : []),
    ...(certificate ? ["--tls-port", `${tlsPort}`, "--tls-auth-clients", "no"] : []),
    ...(certificate ? ["--tls-cert-file", certificate.certFile, "--tls-key-file", certificate.keyFile] : []),
    ...args,
  ],
  ping: ({ password }, endpoint) =>
    ask(endpoint, `${password ? `AUTH ${JSON.stringify(password)}\r\n` : ""}PING\r\n`, /PONG/),
  freshPath: async (_, n) => `/${n}`,
};
