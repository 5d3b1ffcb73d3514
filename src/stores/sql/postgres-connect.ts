// From a PostgreSQL URL to a connection that is logged in.
import { Socket } from "node:net";
import type pg from "pg";
import { loadDriver } from "../network/drivers.ts";
import { CHECK_LOGIN, type ErrorRule } from "../network/errors.ts";
import { serverIdleSeconds } from "../network/idle.ts";
import type { ConnectionLifetime } from "../network/lifetime.ts";
import type { StoreSettings } from "../network/settings.ts";
import { certificateRule, tlsOptions } from "../network/tls.ts";
import type { StoreUrl } from "../network/url.ts";
import { setIfDirect } from "./postgres-session.ts";

export const CONNECT_RULES: readonly ErrorRule[] = [
  [
    /no encryption|SSL off|connection is insecure|(?:SSL|TLS)(?: connection is)? required/,
    "STORE_DENIED",
    "The server takes this user only over TLS, or not from this host. Set sslmode=require in the URL, or see pg_hba.conf.",
  ],
  [/^28000 .*pg_hba/, "STORE_DENIED", "Allow this user, database and host in pg_hba.conf."],
  certificateRule({ authority: "uselibpqcompat=true&sslmode=verify-ca&sslrootcert=FILE", none: "sslmode=no-verify" }),
  [/^28|SASL|authentication failed/, "STORE_DENIED", CHECK_LOGIN],
  [/^3D000|^3F000|no such database/, "INVALID_URL", "Check the name, or create it."],
  [/^ENOENT .*open/, "INVALID_URL", "Check sslrootcert, sslcert and sslkey."],
];

/** `text` is the URL as it was given. */
export async function connect(
  lifetime: ConnectionLifetime,
  text: string,
  url: StoreUrl,
  settings: StoreSettings,
): Promise<pg.Client> {
  const ssl = sslOf(url, settings);
  // The driver would let its own reading of these replace ours.
  const rest = [...url.parameters].filter(([name]) => !name.startsWith("ssl"));
  const { Client } = await loadDriver<typeof pg>("PostgreSQL", "pg");
  // Our own socket, because the driver's `end` waits for the server to hang up.
  const socket = new Socket();
  const client = new Client({
    connectionString: `${text.split("?")[0]}?${new URLSearchParams(rest)}`,
    ssl,
    sslnegotiation: url.parameters.get("sslnegotiation") ?? undefined,
    fallback_application_name: "graupel",
    // Before 8.9 the driver takes no function here.
    stream: socket as never,
  } as pg.ClientConfig);
  const connected = client.on("error", lifetime.end).connect();
  socket.unref();
  lifetime.onEnd((error) => {
    if (!error) client.end().catch(() => {});
    socket.destroy();
  });
  await connected;
  // PostgreSQL 14 or later then ends the session of a frozen process.
  if (lifetime.onDemand) await setIfDirect(client, [["idle_session_timeout", `${serverIdleSeconds(settings)}s`]]);
  return client;
}

/** Where the URL says nothing of TLS this gives `undefined`, and the driver goes by PGSSLMODE. */
function sslOf({ hosts, parameters }: StoreUrl, settings: StoreSettings): pg.ClientConfig["ssl"] {
  if (settings.tlsCheck === "off") return false;
  const options = tlsOptions(settings);
  const needsLatest = parameters.get("ssl_min_protocol_version")?.toLowerCase() === "tlsv1.3";
  // Without `host`, older drivers check a certificate for an IP address against "localhost".
  const host = parameters.get("host") ?? hosts[0]?.host;
  return options && { ...options, ...(host && { host }), ...(needsLatest && { minVersion: "TLSv1.3" }) };
}
