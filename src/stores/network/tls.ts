// The TLS of a store's own connections. Of all that its URL and its options ask for, they get the strongest.
import { readFileSync } from "node:fs";
import nodeTls, { type ConnectionOptions } from "node:tls";
import type { ErrorRule } from "./errors.ts";
import { invalidUrl, type TlsCheck, type TlsMode, type UrlDialect } from "./url.ts";

const PEM_PARTS = ["ca", "cert", "key", "crl"] as const;
export type Pem = Partial<Record<(typeof PEM_PARTS)[number], string | undefined>>;

export interface TlsSettings {
  /** Set if TLS is on. It reads the files anew for each connection, so that certificates can be rotated. */
  readonly tls: (() => Pem) | undefined;
  /** `undefined` if nothing turns TLS on or off. */
  readonly tlsCheck: TlsCheck | "off" | undefined;
}

/**
 * Adds what other tools' parameters ask for to what the store's `own` settings do. Of a parameter that is given twice,
 * the last counts, as it does in the drivers.
 */
export function resolveTls(
  dialect: UrlDialect,
  parameters: URLSearchParams,
  own: { readonly mode: TlsMode; read(): Pem },
): TlsSettings {
  const given = new Map([...parameters].filter(([, value]) => value !== ""));
  const modes = [own.mode];
  const files: { part: keyof Pem; name: string; path: string }[] = [];
  for (const [meaning, ...names] of dialect.parameters?.(parameters) ?? []) {
    for (const name of names.filter((name) => given.has(name))) {
      const value = given.get(name) as string;
      const part = PEM_PARTS.find((part) => part === meaning);
      if (part) files.push({ part, name, path: value });
      if (typeof meaning === "string") continue;
      const mode = Object.entries(meaning).find(([text]) => text === value.toLowerCase())?.[1];
      if (mode) modes.push(mode);
      else throw invalidUrl(dialect, `has a bad parameter: ${name} must be one of ${Object.keys(meaning).join(", ")}`);
    }
  }
  const isAsked = modes.some((mode) => mode !== "off" && mode !== "any");
  if (modes.includes("off")) {
    if (isAsked) throw invalidUrl(dialect, "sets TLS twice, once on and once off: keep one");
    return { tls: undefined, tlsCheck: "off" };
  }
  if (!isAsked && files.length === 0) return { tls: undefined, tlsCheck: undefined };

  const has = (wanted: string) => files.some(({ part }) => part === wanted);
  // Prisma names the server's authority in sslcert. A client's certificate comes with its key.
  const isAuthority = (name: string) => name === "sslcert" && !has("ca") && !has("key");
  return {
    tlsCheck: strongestCheck(modes, has("ca")),
    tls: () => ({
      ...Object.fromEntries(
        files.map(({ part, name, path }) => [isAuthority(name) ? "ca" : part, readFile(dialect, name, path)]),
      ),
      ...(modes.includes("system") && { ca: systemAuthorities() }),
      ...own.read(),
    }),
  };
}

/** An authority that is named is always checked. With none named, only the host name tells this server from others. */
function strongestCheck(modes: readonly TlsMode[], namesAuthority: boolean): TlsCheck {
  const asked = (["system", "full", "authority", "none"] as const).find((mode) => modes.includes(mode));
  if (asked !== "authority" && asked !== "none") return "full";
  if (namesAuthority) return "authority";
  return asked === "none" ? "none" : "full";
}

/** Node's own authorities and the operating system's. Before 22.15 Node cannot list them, and uses its own. */
function systemAuthorities(): string | undefined {
  const { getCACertificates: list } = nodeTls as { getCACertificates?(type: string): string[] };
  return list && [...list("default"), ...list("system")].join("\n");
}

export function readFile(dialect: UrlDialect, parameter: string, path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch (error) {
    // The path is not shown: it may be the key itself, pasted in place of its file's name.
    throw invalidUrl(
      dialect,
      `names in ${parameter} a file that cannot be read (${(error as { code?: string }).code})`,
    );
  }
}

/** The options of `node:tls`, if TLS is on. */
export function tlsOptions({ tls, tlsCheck }: TlsSettings): ConnectionOptions | undefined {
  const anyName = tlsCheck !== "full" && { checkServerIdentity: () => undefined };
  return tls && { ...tls(), rejectUnauthorized: tlsCheck !== "none", ...anyName };
}

/** The rule for a certificate that fails its check. Each argument is a parameter that asks for less than the full one. */
export function certificateRule(weaker: { authority: string; none: string }): ErrorRule {
  return [
    /^\w*(?:CERT|UNABLE_TO_VERIFY)|^HANDSHAKE_SSL_ERROR .*certificate|client certificate/,
    "STORE_DENIED",
    `Name the server's authority with tlsCa=FILE, use a host name that is in its certificate, and if it wants a client certificate give tlsCert and tlsKey. Or, in place of the URL's TLS parameters, set ${weaker.authority} to check the authority alone, or ${weaker.none} to encrypt with no check of the server.`,
  ];
}
