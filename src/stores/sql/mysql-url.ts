// From a MySQL URL to a connection that is logged in.
import { connect as connectSocket } from "node:net";
import type mysql from "mysql2";
import { loadDriver } from "../network/drivers.ts";
import { CHECK_LOGIN, type ErrorRule } from "../network/errors.ts";
import type { ConnectionLifetime } from "../network/lifetime.ts";
import type { StoreKind, StoreSettings } from "../network/settings.ts";
import { certificateRule, namesOf, ON_OR_OFF, resolveTls, type TlsParameters } from "../network/tls.ts";
import { invalidUrl, type StoreUrl } from "../network/url.ts";
import { TABLE } from "./connection.ts";

/** A connection that prefers TLS never goes on without it. */
const SSL_MODES = {
  disabled: "off",
  preferred: "none",
  required: "none",
  verify_ca: "authority",
  verify_identity: "full",
} as const;
const VERIFY_AUTHORITY = { true: "authority", 1: "authority", false: "any", 0: "any" } as const;
const VERIFY_FULLY = { true: "full", 1: "full", false: "any", 0: "any" } as const;

/** Those of MySQL's own client, Prisma, Rails, the Python drivers and Connector/J. */
const TLS: TlsParameters = {
  modes: {
    "ssl-mode": SSL_MODES,
    ssl_mode: SSL_MODES,
    sslMode: SSL_MODES,
    sslmode: { ...SSL_MODES, disable: "off", require: "none", "verify-ca": "authority", "verify-full": "full" },
    sslaccept: { strict: "full", accept_invalid_certs: "none" },
    useSSL: ON_OR_OFF,
    ssl_verify_cert: VERIFY_AUTHORITY,
    ssl_verify_identity: VERIFY_FULLY,
  },
  files: {
    ...{ "ssl-ca": "ca", ssl_ca: "ca", sslca: "ca" },
    ...{ "ssl-cert": "cert", ssl_cert: "cert", sslcert: "cert" },
    ...{ "ssl-key": "key", ssl_key: "key", sslkey: "key" },
  },
};

const SOCKET_PARAMETERS = ["socketPath", "socket", "unix_socket"];

/** These are common in a URL that the application shares, and mean nothing to the store's own connections. */
const IGNORED_PARAMETERS = [
  ...["charset", "encoding", "collation", "timezone", "serverTimezone", "loc", "parseTime", "serverVersion"],
  ...["dateStrings", "supportBigNumbers", "bigNumberStrings", "decimalNumbers", "multipleStatements"],
  ...["connectionLimit", "waitForConnections", "queueLimit", "maxIdle", "idleTimeout", "enableKeepAlive"],
  ...["connection_limit", "pool", "pool_timeout", "max_idle_connection_lifetime", "max_connection_lifetime"],
  ...["connectTimeout", "connect_timeout", "socket_timeout", "read_timeout", "write_timeout", "timeout"],
  ...["reconnect", "autoReconnect", "statement_cache_size"],
];

export const MYSQL: StoreKind = {
  product: "MySQL",
  factory: "mysqlStore",
  schemes: ["mysql", "mariadb"],
  example: "mysql://user:password@host:3306/database",
  defaultPort: 3306,
  maxHosts: 1,
  hostOptional: true,
  path: /^[^/]+$/,
  location: TABLE,
  heededParameters: [...namesOf(TLS), ...SOCKET_PARAMETERS, "ssl", "allowPublicKeyRetrieval"],
  driverParameters: new RegExp(`^(?:${IGNORED_PARAMETERS.join("|")})$`),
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
    // An account with REQUIRE SSL is refused in the same words as a wrong password.
    `${CHECK_LOGIN} If the account requires TLS, add tls=true to the URL.`,
  ],
  certificateRule({ authority: "ssl-mode=VERIFY_CA&ssl-ca=FILE", none: "ssl-mode=REQUIRED" }),
  [/^ER_(?:BAD_DB|NO_DB)_ERROR/, "INVALID_URL", "Name a database that exists."],
];

/** Checks the URL at once, and gives the function that connects to it. */
export function connector(
  url: StoreUrl,
  settings: StoreSettings,
): (lifetime: ConnectionLifetime) => Promise<mysql.Connection> {
  const { hosts, parameters } = url;
  // Prisma allows parentheses around the path.
  const socketPath = SOCKET_PARAMETERS.map((name) => parameters.get(name)?.replace(/^\((.*)\)$/, "$1")).find(Boolean);
  if (hosts.length === 0 && !socketPath) throw invalidUrl(MYSQL, "names no host");
  const readSsl = sslOf(url, settings);
  return async (lifetime) => connect(lifetime, url, socketPath, readSsl());
}

function sslOf(url: StoreUrl, settings: StoreSettings): () => mysql.ConnectionOptions["ssl"] {
  const ssl = driverSsl(url);
  const tls = resolveTls(MYSQL, TLS, url.parameters, settings);
  if (tls === false && ssl) throw invalidUrl(MYSQL, "sets TLS twice, once on and once off: keep one");
  if (!tls) return () => ssl;
  const options = typeof ssl === "object" ? ssl : undefined;
  // The driver checks the authority unless its own parameter says not to.
  const rejectUnauthorized = tls.check !== "none" || (ssl !== undefined && options?.rejectUnauthorized !== false);
  const verifyIdentity = tls.check === "full" || options?.verifyIdentity === true;
  return () => ({ ...options, ...tls.read(), rejectUnauthorized, verifyIdentity });
}

/** The driver's own `ssl` parameter: JSON, or the name of a profile. */
function driverSsl({ parameters }: StoreUrl): mysql.ConnectionOptions["ssl"] {
  const text = parameters.get("ssl");
  if (text === null || /^false$/i.test(text)) return undefined;
  if (/^true$/i.test(text)) return {};
  try {
    return text === "Amazon RDS" ? text : { ...JSON.parse(text) };
  } catch {
    throw invalidUrl(MYSQL, "has an ssl parameter that is not JSON; tls=true is simpler");
  }
}

async function connect(
  lifetime: ConnectionLifetime,
  { user, password, hosts, path, parameters }: StoreUrl,
  socketPath: string | undefined,
  ssl: mysql.ConnectionOptions["ssl"],
): Promise<mysql.Connection> {
  const { createConnection } = await loadDriver<typeof mysql>(MYSQL.product, "mysql2");
  const { host, port } = hosts[0] ?? { host: "localhost", port: MYSQL.defaultPort };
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
    // It tells the driver that the connection is private, so that MySQL's default login may send the password.
    socketPath,
    host,
    user,
    password,
    database: path,
    connectTimeout: 0,
    ...(parameters.get("allowPublicKeyRetrieval") === "true" && { allowPublicKeyRetrieval: true }),
    ssl,
  }).on("error", lifetime.end);
  await client.promise().query("SET autocommit = 1");
  return client;
}
