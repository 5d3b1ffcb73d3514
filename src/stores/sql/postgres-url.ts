// From a PostgreSQL URL to a connection that is logged in.
import nodeTls from "node:tls";
import type pg from "pg";
import { loadDriver } from "../network/drivers.ts";
import { CHECK_LOGIN, type ErrorRule } from "../network/errors.ts";
import type { ConnectionLifetime } from "../network/lifetime.ts";
import type { StoreKind, StoreSettings } from "../network/settings.ts";
import { certificateRule, namesOf, ON_OR_OFF, resolveTls, type TlsParameters, tlsOptions } from "../network/tls.ts";
import type { StoreUrl } from "../network/url.ts";
import { TABLE } from "./connection.ts";
import { checkSchema } from "./postgres-schema.ts";

/** As `pg` 8 reads them: each mode that asks for TLS has the full check, unless it says that it has none. */
const SSL_MODES = {
  disable: "off",
  allow: "full",
  prefer: "full",
  require: "full",
  "verify-ca": "full",
  "verify-full": "full",
  "no-verify": "none",
} as const;

const TLS: TlsParameters = {
  modes: {
    sslmode: SSL_MODES,
    // asyncpg gives its mode here.
    ssl: { ...ON_OR_OFF, ...SSL_MODES },
    requiressl: { 1: "on", 0: "any" },
    sslaccept: { strict: "full", accept_invalid_certs: "any" },
    sslnegotiation: { direct: "on", postgres: "any" },
    // The driver can insist on neither of these. Both guard against an impostor, as the full check does.
    channel_binding: { require: "full", prefer: "any", disable: "any" },
    gssencmode: { require: "full", prefer: "any", disable: "any" },
    ssl_min_protocol_version: { tlsv1: "any", "tlsv1.1": "any", "tlsv1.2": "any", "tlsv1.3": "any" },
  },
  files: { sslrootcert: "ca", sslcert: "cert", sslkey: "key", sslcrl: "crl" },
};

/** With `uselibpqcompat=true`, the modes mean what they mean to `psql`. */
const LIBPQ_TLS: TlsParameters = {
  ...TLS,
  modes: { ...TLS.modes, sslmode: { ...SSL_MODES, prefer: "none", require: "none", "verify-ca": "authority" } },
};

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
  heededParameters: [...namesOf(TLS), "uselibpqcompat", "host", "port", "user", "password"],
  // One DATABASE_URL often serves several tools, whose parameters are all in libpq's style. Of those about TLS, only
  // ones that cannot ask for more than we give may pass unheeded.
  driverParameters:
    /^(?:(?!.*(?:ssl|tls))[a-z_]+|ssl(?:sni|compression|password|identity|certmode|_max_protocol_version))$/,
};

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
  [
    /^42501 .*schema public/,
    "STORE_DENIED",
    "The table goes in the schema public, whatever the search path. If it is not there yet, name one of this role's own with table=SCHEMA.graupel. Or run `graupel init` as a role that may create it, and grant this one USAGE on the schema, and SELECT, INSERT and UPDATE on the table.",
  ],
];

/** Checks the URL at once, and gives the function that connects to it. */
export function connector(
  text: string,
  url: StoreUrl,
  settings: StoreSettings,
): (lifetime: ConnectionLifetime) => Promise<pg.Client> {
  const readSsl = sslOf(url, settings);
  // The driver would let its own reading of these replace ours.
  const rest = [...url.parameters].filter(([name]) => !name.startsWith("ssl"));
  const connectionString = `${text.split("?")[0]}?${new URLSearchParams(rest)}`;
  const config = { connectionString, sslnegotiation: url.parameters.get("sslnegotiation") ?? undefined };
  return async (lifetime) => {
    const client = await connect(lifetime, { ...config, ssl: readSsl() } as pg.ClientConfig);
    await checkSchema(client, url.parameters.get("schema"), settings);
    return client;
  };
}

/** Where the URL says nothing of TLS this gives `undefined`, and the driver goes by PGSSLMODE. */
function sslOf({ hosts, parameters }: StoreUrl, settings: StoreSettings): () => pg.ClientConfig["ssl"] {
  const known = parameters.get("uselibpqcompat") === "true" ? LIBPQ_TLS : TLS;
  // This word names no file, and as in libpq it goes only with the full check.
  const trustsSystem = parameters.get("sslrootcert") === "system";
  const given = [...parameters].filter(([name]) => !(trustsSystem && name === "sslrootcert"));
  const own = trustsSystem ? { tls: () => ({ ca: systemAuthorities(), ...settings.tls?.() }) } : settings;
  const tls = resolveTls(POSTGRES, known, given, own);
  if (!tls) return () => tls;
  const needsLatest = parameters.get("ssl_min_protocol_version")?.toLowerCase() === "tlsv1.3";
  // Without `host`, older drivers check a certificate for an IP address against "localhost".
  const host = parameters.get("host") ?? hosts[0]?.host;
  return () => ({ ...tlsOptions(tls), ...(host && { host }), ...(needsLatest && { minVersion: "TLSv1.3" }) });
}

/** Node's own authorities and the operating system's. Before 22.15 Node cannot list them, and uses its own. */
function systemAuthorities(): string | undefined {
  const { getCACertificates: list } = nodeTls as { getCACertificates?(type: string): string[] };
  return list && [...list("default"), ...list("system")].join("\n");
}

async function connect(lifetime: ConnectionLifetime, config: pg.ClientConfig): Promise<pg.Client> {
  const { Client } = await loadDriver<typeof pg>(POSTGRES.product, "pg");
  const client = new Client({ ...config, fallback_application_name: "graupel" });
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
