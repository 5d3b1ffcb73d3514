// From a MySQL URL to a connection that is logged in.
import { lookup } from "node:dns";
import { connect as connectSocket, isIP, type Socket } from "node:net";
import type mysql from "mysql2";
import { MYSQL_URL } from "../network/dialects.ts";
import { loadDriver } from "../network/drivers.ts";
import { CHECK_LOGIN, type ErrorRule, unless } from "../network/errors.ts";
import { serverIdleSeconds } from "../network/idle.ts";
import type { ConnectionLifetime } from "../network/lifetime.ts";
import type { StoreSettings } from "../network/settings.ts";
import { certificateRule } from "../network/tls.ts";
import { type Host, invalidUrl, type StoreUrl, valuesOf } from "../network/url.ts";
import { mayBeUnreadable } from "./mysql-state.ts";
import { lockWaitSetting } from "./mysql-statements.ts";

type Ssl = mysql.ConnectionOptions["ssl"];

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
  // Prisma allows parentheses around the path.
  const paths = valuesOf(MYSQL_URL, url, "socket").map((path) => path.replace(/^\((.*)\)$/, "$1"));
  const socketPath = paths.find(Boolean);
  if (url.hosts.length === 0 && !socketPath) throw invalidUrl(MYSQL_URL, "names no host");
  const ssl = driverSsl(url);
  if (settings.tlsCheck === "off" && ssl) throw invalidUrl(MYSQL_URL, "sets TLS twice, once on and once off: keep one");
  return async (lifetime) => {
    const client = await connect(lifetime, url, socketPath, strongerSsl(ssl, settings));
    await client.promise().query("SET autocommit = 1");
    await unless(mayBeUnreadable, client.promise().query(`SET ${lockWaitSetting(settings)}`));
    if (lifetime.onDemand) await limitIdleTime(client, settings);
    return client;
  };
}

/**
 * Has the server end the session of a frozen process. Behind a pooler the session is the application's too, and must
 * be left alone: a pooler shows by the connection number that it makes up at the login.
 */
async function limitIdleTime(client: mysql.Connection, settings: StoreSettings): Promise<void> {
  const seconds = `IF(CONNECTION_ID() = ${client.threadId}, ${serverIdleSeconds(settings)}, @@wait_timeout)`;
  await unless(mayBeUnreadable, client.promise().query(`SET wait_timeout = ${seconds}`));
}

function strongerSsl(ssl: Ssl, { tls, tlsCheck }: StoreSettings): Ssl {
  if (!tls) return ssl;
  const options = typeof ssl === "object" ? ssl : undefined;
  // The driver checks the authority unless its own parameter says not to.
  const rejectUnauthorized = tlsCheck !== "none" || (ssl !== undefined && options?.rejectUnauthorized !== false);
  const verifyIdentity = tlsCheck === "full" || options?.verifyIdentity === true;
  return { ...options, ...tls(), rejectUnauthorized, verifyIdentity };
}

/** The driver's own `ssl` parameter: JSON, or the name of a profile. */
function driverSsl({ parameters }: StoreUrl): Ssl {
  const text = parameters.get("ssl");
  if (text === null || /^false$/i.test(text)) return undefined;
  if (/^true$/i.test(text)) return {};
  try {
    return text === "Amazon RDS" ? text : { ...JSON.parse(text) };
  } catch {
    throw invalidUrl(MYSQL_URL, "has an ssl parameter that is not JSON; tls=true is simpler");
  }
}

async function connect(
  lifetime: ConnectionLifetime,
  { user, password, hosts, path, parameters }: StoreUrl,
  socketPath: string | undefined,
  ssl: Ssl,
): Promise<mysql.Connection> {
  const { createConnection } = await loadDriver<typeof mysql>(MYSQL_URL.product, "mysql2");
  const { host, port } = hosts[0] ?? { host: "localhost", port: MYSQL_URL.defaultPort };
  // Our own socket, because the driver's `destroy` waits for the server to hang up.
  const socket = socketPath ? connectSocket({ path: socketPath }) : connectTo({ host, port });
  socket.unref().on("error", lifetime.end).on("close", lifetime.onClosed);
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
  return client;
}

/**
 * The driver tells TLS no IP address, so the certificate is checked against the name that the socket looked up, or else
 * against "localhost". With a final dot an address is looked up as a name, and still checked as an address.
 */
function connectTo({ host, port }: Host): Socket {
  const name = isIP(host) ? `${host}.` : host;
  return connectSocket({ host: name, port, noDelay: true, lookup: (_, options, done) => lookup(host, options, done) });
}
