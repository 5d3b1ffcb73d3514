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

/** What the URLs of one kind of store look like. */
export interface UrlShape {
  readonly product: string;
  readonly schemes: readonly string[];
  readonly example: string;
  readonly defaultPort: number;
  readonly maxHosts: number;
  /** Whether the host may be left to a parameter or to the driver. */
  readonly hostOptional?: boolean;
  readonly path: RegExp;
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
export function invalidUrl({ product, example }: UrlShape, error: string): GraupelError {
  return new GraupelError("INVALID_URL", `The ${product} URL ${error}. Its form is ${example}`);
}

export function parseUrl(shape: UrlShape, text: string): StoreUrl {
  const refuse = (error: string): never => {
    throw invalidUrl(shape, error);
  };
  const decode = (part: string) => {
    try {
      return decodeURIComponent(part);
    } catch {
      return refuse(`has a stray "%": write it as %25`);
    }
  };
  const toHost = (part: string): Host => {
    const [, address, name = "", port = shape.defaultPort] = HOST.exec(part) ?? refuse("has a malformed host or port");
    if (Number(port) < 1 || Number(port) > 65_535) refuse("has a port outside 1 to 65535");
    return { host: address ?? decode(name), port: Number(port) };
  };

  if (text.length > MAX_URL_LENGTH) refuse(`is longer than ${MAX_URL_LENGTH} characters`);
  if (/\p{Control}|^ | $/u.test(text)) refuse("has a line break or a space around it");
  const scheme = schemeOf(text);
  if (!shape.schemes.includes(scheme) || !/^[^:]*:\/\//.test(text)) {
    refuse(`must start with ${shape.schemes.map((known) => `${known}://`).join(" or ")}`);
  }
  const [, , user, password, hostList = "", path = "", query] =
    PARTS.exec(text) ?? refuse(`has a "#" or "@" out of place. In a password or a parameter, percent-encode / ? # @`);
  const hosts = hostList === "" ? [] : hostList.split(",").map(toHost);
  if (hosts.length === 0 && !shape.hostOptional) refuse("names no host");
  if (hosts.length > shape.maxHosts) refuse(`names ${hosts.length} hosts, and may name ${shape.maxHosts}`);
  const plainPath = decode(path).replace(/\/$/, "");
  if (!shape.path.test(plainPath)) refuse("has a missing or malformed path");
  return {
    scheme,
    user: user ? decode(user) : undefined,
    password: password ? decode(password) : undefined,
    hosts,
    path: plainPath,
    parameters: new URLSearchParams(query),
  };
}

export function showHosts(hosts: readonly Host[]): string {
  return hosts.map(({ host, port }) => `${host.includes(":") ? `[${host}]` : host}:${port}`).join(",");
}
