// Other tools' TLS parameters. Of all that a URL asks for, the strongest is what its connections get.
import type { ConnectionOptions } from "node:tls";
import type { ErrorRule } from "./errors.ts";
import { type Pem, readFile, type StoreSettings } from "./settings.ts";
import { invalidUrl, type UrlShape } from "./url.ts";

/** What is checked of the server's certificate, weakest first. `full` is the authority and the host name. */
const CHECKS = ["none", "authority", "full"] as const;
export type TlsCheck = (typeof CHECKS)[number];

/** `on` is TLS with the check that another parameter asks for, or else the full one. `any` asks for nothing. */
type TlsMode = TlsCheck | "on" | "off" | "any";

/** The TLS parameters of one kind of URL. */
export interface TlsParameters {
  /** What each value of a parameter asks for. The values are in lower case, and a URL's may be in any. */
  readonly modes: Readonly<Record<string, Readonly<Record<string, TlsMode>>>>;
  /** The parameters that name a PEM file. */
  readonly files: Readonly<Record<string, keyof Pem | "crl">>;
}

export interface Tls {
  readonly check: TlsCheck;
  /** Reads the files anew for each connection, so that certificates can be rotated. */
  read(): Pem & { crl?: string };
}

export const ON_OR_OFF = { true: "on", 1: "on", false: "off", 0: "off" } as const;

export function namesOf({ modes, files }: TlsParameters): string[] {
  return [...Object.keys(modes), ...Object.keys(files)];
}

/**
 * The TLS that `parameters` and the store's own settings ask for: `false` if they say that there is to be none, and
 * `undefined` if they say nothing. Of a parameter that is given twice, the last counts, as it does in the drivers.
 */
export function resolveTls(
  shape: UrlShape,
  known: TlsParameters,
  parameters: Iterable<[string, string]>,
  own: Pick<StoreSettings, "tls" | "tlsFromScheme">,
): Tls | false | undefined {
  const given = new Map([...parameters].filter(([, value]) => value !== ""));
  const modes = Object.entries(known.modes).flatMap(([name, values]) => {
    const value = given.get(name)?.toLowerCase();
    if (value === undefined) return [];
    if (Object.hasOwn(values, value)) return [values[value]];
    throw invalidUrl(shape, `has a bad parameter: ${name} must be one of ${Object.keys(values).join(", ")}`);
  });
  if (own.tls) modes.push(own.tlsFromScheme ? "on" : "full");
  const isAsked = modes.some((mode) => mode !== "off" && mode !== "any");
  if (modes.includes("off")) {
    if (isAsked) throw invalidUrl(shape, "sets TLS twice, once on and once off: keep one");
    return false;
  }
  const files = Object.entries(known.files).filter(([name]) => given.has(name));
  if (!isAsked && files.length === 0) return undefined;

  const has = (wanted: string) => files.some(([, part]) => part === wanted);
  // Prisma names the server's authority in sslcert. A client's certificate comes with its key.
  const certIsAuthority = !has("ca") && !has("key");
  const strongest = CHECKS.findLast((check) => modes.includes(check)) ?? "full";
  // An authority that is named is always checked. With none named, only the host name tells this server from others.
  const checks = { none: has("ca") ? "authority" : "none", authority: has("ca") ? "authority" : "full" } as const;
  return {
    check: strongest === "full" ? strongest : checks[strongest],
    read: () => ({
      ...Object.fromEntries(
        files.map(([name, part]) => [
          certIsAuthority && name === "sslcert" ? "ca" : part,
          readFile(shape, name, given.get(name) ?? ""),
        ]),
      ),
      ...own.tls?.(),
    }),
  };
}

/** The options of `node:tls`. */
export function tlsOptions({ check, read }: Tls): ConnectionOptions {
  return {
    ...read(),
    rejectUnauthorized: check !== "none",
    ...(check !== "full" && { checkServerIdentity: () => undefined }),
  };
}

/** The rule for a certificate that fails its check. Each argument is a parameter that asks for less than the full one. */
export function certificateRule(weaker: { authority: string; none: string }): ErrorRule {
  return [
    /^\w*(?:CERT|UNABLE_TO_VERIFY)|^HANDSHAKE_SSL_ERROR .*certificate|client certificate/,
    "STORE_DENIED",
    `Name the server's authority with tlsCa=FILE, use a host name that is in its certificate, and if it wants a client certificate give tlsCert and tlsKey. Or, in place of the URL's TLS parameters, set ${weaker.authority} to check the authority alone, or ${weaker.none} to encrypt with no check of the server.`,
  ];
}
