// The URLs of PostgreSQL, MySQL and Redis, as other tools write them. Each row is a meaning, and the parameters that have it.
import type { ParameterRow, UrlDialect } from "./url.ts";

const ON_OR_OFF = { true: "on", 1: "on", false: "off", 0: "off" } as const;

/** As `pg` 8 reads them: each mode that asks for TLS has the full check, unless it says that it has none. */
const PG_MODES = {
  disable: "off",
  allow: "full",
  prefer: "full",
  require: "full",
  "verify-ca": "full",
  "verify-full": "full",
  "no-verify": "none",
} as const;
const PSQL_MODES = { ...PG_MODES, prefer: "none", require: "none", "verify-ca": "authority" } as const;

export const POSTGRES_URL: UrlDialect = {
  product: "PostgreSQL",
  schemes: ["postgres", "postgresql"],
  example: "postgres://user:password@host:5432/database",
  defaultPort: 5432,
  maxHosts: 1,
  hostOptional: true,
  path: /^[^/]*$/,
  parameters: (given) => [
    [given.get("uselibpqcompat") === "true" ? PSQL_MODES : PG_MODES, "sslmode"],
    // asyncpg gives its mode here.
    [{ ...ON_OR_OFF, ...PG_MODES }, "ssl"],
    [{ 1: "on", 0: "any" }, "requiressl"],
    [{ strict: "full", accept_invalid_certs: "any" }, "sslaccept"],
    [{ direct: "on", postgres: "any" }, "sslnegotiation"],
    // The driver can insist on neither of these. Both guard against an impostor, as the full check does.
    [{ require: "full", prefer: "any", disable: "any" }, "channel_binding", "gssencmode"],
    [{ tlsv1: "any", "tlsv1.1": "any", "tlsv1.2": "any", "tlsv1.3": "any" }, "ssl_min_protocol_version"],
    [given.get("sslrootcert") === "system" ? { system: "system" } : "ca", "sslrootcert"],
    ["cert", "sslcert"],
    ["key", "sslkey"],
    ["crl", "sslcrl"],
    ["driver", "uselibpqcompat", "host", "port", "user", "password"],
    // None of these can ask for more than the connection gets.
    ["ignored", "sslsni", "sslcompression", "sslpassword", "sslidentity", "sslcertmode", "ssl_max_protocol_version"],
  ],
  // One DATABASE_URL often serves several tools, whose parameters are all in libpq's style.
  driverParameters: /^(?!.*(?:ssl|tls))[a-z_]+$/,
};

/** A connection that prefers TLS never goes on without it. */
const MYSQL_MODES = {
  disabled: "off",
  preferred: "none",
  required: "none",
  verify_ca: "authority",
  verify_identity: "full",
} as const;

/** The parameters are those of MySQL's own client, Prisma, Rails, the Python drivers and Connector/J. */
export const MYSQL_URL: UrlDialect = {
  product: "MySQL",
  schemes: ["mysql", "mariadb"],
  example: "mysql://user:password@host:3306/database",
  defaultPort: 3306,
  maxHosts: 1,
  hostOptional: true,
  path: /^[^/]+$/,
  parameters: () => [
    [MYSQL_MODES, "ssl-mode", "ssl_mode", "sslMode"],
    [{ ...MYSQL_MODES, disable: "off", require: "none", "verify-ca": "authority", "verify-full": "full" }, "sslmode"],
    [{ strict: "full", accept_invalid_certs: "none" }, "sslaccept"],
    [ON_OR_OFF, "useSSL"],
    [{ true: "authority", 1: "authority", false: "any", 0: "any" }, "ssl_verify_cert"],
    [{ true: "full", 1: "full", false: "any", 0: "any" }, "ssl_verify_identity"],
    ["ca", "ssl-ca", "ssl_ca", "sslca"],
    ["cert", "ssl-cert", "ssl_cert", "sslcert"],
    ["key", "ssl-key", "ssl_key", "sslkey"],
    ["socket", "socketPath", "socket", "unix_socket"],
    ["driver", "ssl", "allowPublicKeyRetrieval"],
    ["ignored", "charset", "encoding", "collation", "timezone", "serverTimezone", "loc", "parseTime", "serverVersion"],
    ["ignored", "dateStrings", "supportBigNumbers", "bigNumberStrings", "decimalNumbers", "multipleStatements"],
    ["ignored", "connectionLimit", "waitForConnections", "queueLimit", "maxIdle", "idleTimeout", "enableKeepAlive"],
    ["ignored", "connection_limit", "pool", "pool_timeout", "max_idle_connection_lifetime", "max_connection_lifetime"],
    ["ignored", "connectTimeout", "connect_timeout", "socket_timeout", "read_timeout", "write_timeout", "timeout"],
    ["ignored", "reconnect", "autoReconnect", "statement_cache_size"],
  ],
};

/** For a client, `optional` is as strict as `required`. */
const PYTHON_MODES = {
  none: "none",
  optional: "on",
  required: "on",
  cert_none: "none",
  cert_optional: "on",
  cert_required: "on",
} as const;

function redisParameters(given: URLSearchParams): ParameterRow[] {
  // Python needs ssl_check_hostname=false too to check nothing, and it then asks for no check of the authority.
  const checksNothing = /none$/i.test(given.get("ssl_cert_reqs") ?? "");
  return [
    [ON_OR_OFF, "ssl"],
    [PYTHON_MODES, "ssl_cert_reqs"],
    [{ true: "full", false: checksNothing ? "any" : "authority" }, "ssl_check_hostname"],
    ["ca", "ssl_ca_certs"],
    ["cert", "ssl_certfile"],
    ["key", "ssl_keyfile"],
    ["database", "db", "database"],
    ["driver", "family"],
    ["ignored", "protocol", "decode_responses", "encoding", "client_name", "connectionName", "max_connections"],
    ["ignored", "timeout", "socket_timeout", "socket_connect_timeout", "connect_timeout", "connectTimeout"],
    ["ignored", "commandTimeout", "dial_timeout", "read_timeout", "write_timeout", "socket_keepalive", "keepAlive"],
    ["ignored", "pool_size", "health_check_interval", "retry_on_timeout", "max_retries", "maxRetriesPerRequest"],
    ["ignored", "enableReadyCheck", "lazyConnect"],
  ];
}

export const REDIS_URL: UrlDialect = {
  product: "Redis",
  schemes: ["redis", "rediss"],
  example: "redis://user:password@host:6379/0",
  defaultPort: 6379,
  maxHosts: 1,
  path: /^\d{0,9}$/,
  parameters: redisParameters,
};

export const REDIS_CLUSTER_URL: UrlDialect = {
  ...REDIS_URL,
  product: "Redis Cluster",
  schemes: ["redis+cluster", "rediss+cluster"],
  example: "redis+cluster://user:password@host1:6379,host2:6379",
  maxHosts: 16,
};

/** The parameters are ours, and then those of Lettuce and of the Python libraries. */
export const REDIS_SENTINEL_URL: UrlDialect = {
  product: "Redis Sentinel",
  schemes: ["redis+sentinel", "rediss+sentinel", "redis-sentinel", "rediss-sentinel"],
  example: "redis+sentinel://user:password@host1:26379,host2:26379/master-name/0?sentinelPassword=secret",
  defaultPort: 26_379,
  maxHosts: 16,
  path: /^(?:[^/\s]+(?:\/\d{1,9})?)?$/,
  parameters: (given) => [
    ...redisParameters(given),
    ["master", "master", "sentinelMasterId", "master_name", "service_name"],
    ["sentinelUsername", "sentinelUsername", "sentinel_username"],
    ["sentinelPassword", "sentinelPassword", "sentinel_password"],
    ["sentinelTls", "sentinelTls"],
  ],
};
