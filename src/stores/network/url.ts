// Store URLs. `URL` cannot read them: it refuses a list of hosts, and its errors quote the password.
import { GraupelError } from "../../core/errors.ts";

export interface Host {
  /** A name or an address, without brackets. */
  readonly host: string;
  readonly port: number;
}

export interface StoreUrl {
  readonly scheme: string;
  readonly user: string | undefined;
  readonly password: string | undefined;
  readonly hosts: readonly Host[];
  /** Decoded, with no slash at either end. */
  readonly path: string;
  readonly parameters: URLSearchParams;
}

/** What is checked of the server's certificate. `full` is the authority and the host name. */
export type TlsCheck = "none" | "authority" | "full";

/**
 * What a value of a TLS parameter asks for. `on` is TLS with the check that another parameter asks for, or else the full
 * one. `system` is the full check, against the operating system's authorities too. `any` asks for nothing.
 */
export type TlsMode = TlsCheck | "on" | "system" | "off" | "any";

/** The first four name a PEM file. The adapter reads those that follow, and a `driver` parameter by its own name. */
export type Meaning =
  | ("ca" | "cert" | "key" | "crl")
  | ("socket" | "database" | "master" | "sentinelUsername" | "sentinelPassword" | "sentinelTls")
  | ("driver" | "ignored");

/** A TLS parameter's meaning is the mode of each of its values. Those are in lower case, and a URL's may be in any. */
export type ParameterRow = readonly [meaning: Meaning | Readonly<Record<string, TlsMode>>, ...names: string[]];

/** What the URLs of one kind of store look like. */
export interface UrlDialect {
  readonly product: string;
  readonly schemes: readonly string[];
  readonly example: string;
  readonly defaultPort: number;
  readonly maxHosts: number;
  /** Whether the host may be left to a parameter or to the driver. */
  readonly hostOptional?: boolean;
  readonly path: RegExp;
  /** Other tools' parameters. What one of them means may depend on another that is `given`. */
  readonly parameters?: (given: URLSearchParams) => readonly ParameterRow[];
  /** Further parameters, which are the driver's business unless they look like a slip. */
  readonly driverParameters?: RegExp;
}

const MAX_URL_LENGTH = 16_384;
const PARTS = /^([\w+-]+):\/\/(?:([^:/?#]*)(?::([^/?#]*))?@)?([^/?#@]*)\/?([^?#@]*)(?:\?([^#@]*))?$/i;
const HOST = /^(?:\[([\da-f:.]+)\]|([\w.%-]+))(?::(\d{1,5}))?$/i;

/** Other tools' names for our schemes. After a "+", SQLAlchemy names its driver. */
const SCHEME_ALIASES: readonly (readonly [RegExp, string])[] = [
  [/^(?:postgres(?:ql)?\+\w+|postgis)$/, "postgres"],
  [/^(?:(?:mysql|mariadb)\+\w+|mysql2|trilogy)$/, "mysql"],
  [/^valkey/, "redis"],
];

/** A URL's scheme in lower case, or ours for which it is another name. Empty if it has none. */
export function schemeOf(text: string): string {
  const scheme = /^([a-z][\w+.-]{0,30}):/i.exec(text)?.[1]?.toLowerCase() ?? "";
  return SCHEME_ALIASES.reduce((name, [alias, ours]) => name.replace(alias, ours), scheme);
}

/** No part of the text is ever shown: in a URL that is malformed, any part may be the password. */
export function invalidUrl({ product, example }: UrlDialect, error: string): GraupelError {
  return new GraupelError("INVALID_URL", `The ${product} URL ${error}. Its form is ${example}`);
}

export function parseUrl(dialect: UrlDialect, text: string): StoreUrl {
  const refuse = (error: string): never => {
    throw invalidUrl(dialect, error);
  };
  const decode = (part: string) => {
    try {
      return decodeURIComponent(part);
    } catch {
      return refuse(`has a stray "%": write it as %25`);
    }
  };
  const toHost = (part: string): Host => {
    const [, address, name = "", port = dialect.defaultPort] =
      HOST.exec(part) ?? refuse("has a malformed host or port");
    if (Number(port) < 1 || Number(port) > 65_535) refuse("has a port outside 1 to 65535");
    return { host: address ?? decode(name), port: Number(port) };
  };

  if (text.length > MAX_URL_LENGTH) refuse(`is longer than ${MAX_URL_LENGTH} characters`);
  if (/\p{Control}|^ | $/u.test(text)) refuse("has a line break or a space around it");
  if (/\p{Cs}/u.test(text)) refuse("has half of a surrogate pair, so it was cut or wrongly decoded");
  const scheme = schemeOf(text);
  if (!dialect.schemes.includes(scheme) || !/^[^:]*:\/\//.test(text)) {
    refuse(`must start with ${dialect.schemes.map((known) => `${known}://`).join(" or ")}`);
  }
  const [, , user, password, hostList = "", path = "", query] =
    PARTS.exec(text) ?? refuse(`has a "#" or "@" out of place. In a password or a parameter, percent-encode / ? # @`);
  const hosts = hostList === "" ? [] : hostList.split(",").map(toHost);
  if (hosts.length === 0 && !dialect.hostOptional) refuse("names no host");
  if (hosts.length > dialect.maxHosts) refuse(`names ${hosts.length} hosts, and may name ${dialect.maxHosts}`);
  const plainPath = decode(path).replace(/\/$/, "");
  if (!dialect.path.test(plainPath)) refuse("has a missing or malformed path");
  return {
    scheme,
    user: user ? decode(user) : undefined,
    password: password ? decode(password) : undefined,
    hosts,
    path: plainPath,
    parameters: new URLSearchParams(query),
  };
}

/** The values of all the parameters that have this meaning, in the table's order. An empty one counts as absent. */
export function valuesOf(dialect: UrlDialect, { parameters }: StoreUrl, meaning: Meaning): string[] {
  const rows = dialect.parameters?.(parameters).filter((row) => row[0] === meaning) ?? [];
  return rows.flatMap(([, ...names]) => names.flatMap((name) => parameters.getAll(name))).filter(Boolean);
}

export function showHosts(hosts: readonly Host[]): string {
  return hosts.map(({ host, port }) => `${host.includes(":") ? `[${host}]` : host}:${port}`).join(",");
}
