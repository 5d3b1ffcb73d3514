// From a MySQL URL to a connection that is logged in.
import { connect as connectSocket } from "node:net";
import type mysql from "mysql2";
import { loadDriver } from "../network/drivers.ts";
import { CHECK_LOGIN, type ErrorRule } from "../network/errors.ts";
import type { ConnectionLifetime } from "../network/lifetime.ts";
import type { StoreKind, StoreSettings } from "../network/settings.ts";
import { invalidUrl, type StoreUrl } from "../network/url.ts";
import { TABLE } from "./connection.ts";

export const MYSQL: StoreKind = {
  product: "MySQL",
  factory: "mysqlStore",
  schemes: ["mysql", "mariadb"],
  example: "mysql://user:password@host:3306/database",
  defaultPort: 3306,
  maxHosts: 1,
  path: /^[^/]+$/,
  location: TABLE,
  // We heed the first three. The rest are common in a URL that the application shares, and mean nothing here.
  driverParameters:
    /^(?:ssl|socketPath|allowPublicKeyRetrieval|charset|timezone|dateStrings|supportBigNumbers|bigNumberStrings|connectionLimit|connection_limit|pool_timeout)$/,
};

export const CONNECT_RULES: readonly ErrorRule[] = [
  // MySQL's default login sends the password under a key of the server's, which only TLS can vouch for.
  [
    /^PUBLIC_KEY_RETRIEVAL/,
    "STORE_DENIED",
    "Add tls=true to the URL, or on a network that you trust allowPublicKeyRetrieval=true.",
  ],
  [/^ER_SECURE_TRANSPORT|insecure transport/, "STORE_DENIED", "Add tls=true to the URL."],
  [
    /^ER_(?:ACCESS_DENIED|HOST_NOT_PRIV|MUST_CHANGE_PASS|NOT_SUPPORTED_AUTH)|^AUTH_|account is locked/i,
    "STORE_DENIED",
    CHECK_LOGIN,
  ],
  [/^ER_(?:BAD_DB|NO_DB)_ERROR/, "INVALID_URL", "Name a database that exists."],
];

/** Checks the URL at once, and gives the function that connects to it. */
export function connector(
  url: StoreUrl,
  settings: StoreSettings,
): (lifetime: ConnectionLifetime) => Promise<mysql.Connection> {
  const ssl = driverSsl(url, settings);
  return (lifetime) => connect(lifetime, url, settings, ssl);
}

/** The driver's own `ssl` parameter: JSON, or the name of a profile. */
function driverSsl({ parameters }: StoreUrl, { tls }: StoreSettings): mysql.ConnectionOptions["ssl"] {
  const text = parameters.get("ssl");
  if (text === null || text === "false") return undefined;
  if (tls) throw invalidUrl(MYSQL, "sets TLS twice: keep either the driver's ssl parameter or tls");
  try {
    return text === "Amazon RDS" ? text : { ...JSON.parse(text) };
  } catch {
    throw invalidUrl(MYSQL, "has an ssl parameter that is not JSON; tls=true is simpler");
  }
}

async function connect(
  lifetime: ConnectionLifetime,
  { user, password, hosts, path, parameters }: StoreUrl,
  { tls }: StoreSettings,
  ssl: mysql.ConnectionOptions["ssl"],
): Promise<mysql.Connection> {
  const { createConnection } = await loadDriver<typeof mysql>(MYSQL.product, "mysql2");
  const { host, port } = hosts[0] as StoreUrl["hosts"][0];
  const socketPath = parameters.get("socketPath");
  // Our own socket, because the driver's `destroy` waits for the server to hang up.
  const socket = connectSocket(socketPath ? { path: socketPath } : { host, port, noDelay: true }).unref();
  // TLS looks here for the name to verify, which for an IP address would otherwise be "localhost".
  Object.assign(socket, { _host: host }).on("error", lifetime.end).on("close", lifetime.onClosed);
  let client: mysql.Connection | undefined;
  lifetime.onEnd((error) => {
    if (!error) client?.end(() => {});
    socket.destroy();
  });
  client = createConnection({
    stream: socket,
    host,
    user,
    password,
    database: path,
    connectTimeout: 0,
    ...(parameters.get("allowPublicKeyRetrieval") === "true" && { allowPublicKeyRetrieval: true }),
    ssl: tls ? { ...tls(), rejectUnauthorized: true, verifyIdentity: true } : ssl,
  }).on("error", lifetime.end);
  await client.promise().query("SET autocommit = 1");
  return client;
}
