// From a PostgreSQL URL to a connection that is logged in.
import type pg from "pg";
import { loadDriver } from "../network/drivers.ts";
import { CHECK_LOGIN, type ErrorRule } from "../network/errors.ts";
import type { ConnectionLifetime } from "../network/lifetime.ts";
import type { StoreKind, StoreSettings } from "../network/settings.ts";
import { invalidUrl, type StoreUrl } from "../network/url.ts";
import { TABLE } from "./connection.ts";

export const POSTGRES: StoreKind = {
  product: "PostgreSQL",
  factory: "postgresStore",
  schemes: ["postgres", "postgresql"],
  example: "postgres://user:password@host:5432/database",
  defaultPort: 5432,
  maxHosts: 1,
  hostOptional: true,
  path: /^[^/]*$/,
  location: TABLE,
  // One DATABASE_URL often serves several tools, whose parameters are all in libpq's style.
  driverParameters: /^[a-z_]+$/,
};

export const CONNECT_RULES: readonly ErrorRule[] = [
  [/^28|SASL|authentication failed/, "STORE_DENIED", CHECK_LOGIN],
  [/^3D000|^3F000|no such database/, "INVALID_URL", "Check the name, or create it."],
  [/^ENOENT .*open/, "INVALID_URL", "Check sslrootcert, sslcert and sslkey."],
];

/** Checks the URL at once, and gives the function that connects to it. */
export function connector(
  text: string,
  url: StoreUrl,
  settings: StoreSettings,
): (lifetime: ConnectionLifetime) => Promise<pg.Client> {
  if (settings.tls && [...url.parameters.keys()].some((name) => name.startsWith("ssl"))) {
    throw invalidUrl(POSTGRES, "sets TLS twice: keep either the driver's ssl parameters or tls");
  }
  return (lifetime) => connect(lifetime, text, url, settings);
}

async function connect(
  lifetime: ConnectionLifetime,
  text: string,
  url: StoreUrl,
  { tls }: StoreSettings,
): Promise<pg.Client> {
  const { Client } = await loadDriver<typeof pg>(POSTGRES.product, "pg");
  const client = new Client({
    connectionString: `${text.split("?")[0]}?${url.parameters}`,
    fallback_application_name: "graupel",
    // Without `host`, a certificate for an IP address is checked against "localhost".
    ...(tls && { ssl: { ...tls(), host: url.hosts[0]?.host } }),
  });
  const connected = client.on("error", lifetime.end).connect();
  const socket = client.connection.stream as import("node:net").Socket;
  socket.unref();
  lifetime.onEnd((error) => {
    if (!error) client.end().catch(() => {});
    socket.destroy();
  });
  await connected;
  return client;
}
