// Checks a network store's options and the parameters of its URL, once, at construction.
import { checkBoolean, checkOptions } from "../../core/check.ts";
import { GraupelError } from "../../core/errors.ts";
import { show } from "../../core/show.ts";
import { checkStoreTimeout } from "../wrapper.ts";
import { nearMiss } from "./near-miss.ts";
import { type Pem, readFile, resolveTls, type TlsSettings } from "./tls.ts";
import { invalidUrl, parseUrl, type StoreUrl, showHosts, type UrlDialect } from "./url.ts";

/** PEM text. The server's certificate and host name are always verified. */
export interface TlsOptions {
  /** The authorities to trust, in place of Node's own. In a URL, `tlsCa` names a file. */
  readonly ca?: string | Uint8Array | undefined;
  /** A client certificate. In a URL, `tlsCert` names a file. */
  readonly cert?: string | Uint8Array | undefined;
  /** Its private key. In a URL, `tlsKey` names a file. */
  readonly key?: string | Uint8Array | undefined;
}

/** What every network store takes. Each is also a URL parameter; an option overrides its parameter. */
export interface NetworkStoreOptions {
  /** The deadline of each call from when it is sent, connecting included: 1 to 600,000. The default is 3,000. */
  readonly timeoutMs?: number | undefined;
  /** Writes to a server that is set up to lose acknowledged writes. If it does lose one, IDs can repeat. */
  readonly allowDataLoss?: boolean | undefined;
  /** Connects with TLS. Only with a URL: a pool or a client brings its own. */
  readonly tls?: boolean | TlsOptions | undefined;
}

export interface StoreKind extends UrlDialect {
  /** The name of the function that makes the store. */
  readonly factory: string;
  /** Its own option and parameter, which says where the records go. */
  readonly location?: {
    readonly name: string;
    readonly default: string;
    readonly pattern: RegExp;
    readonly rule: string;
  };
  readonly moreOptions?: readonly string[];
  /** Parameters for a client that sets TLS up by itself. They stand in place of ours about TLS. */
  readonly clientParameters?: readonly string[];
}

export interface StoreSettings extends TlsSettings {
  /** Absent for the caller's own pool or client. Only the driver's parameters are left in it. */
  readonly url: StoreUrl | undefined;
  /** The store as messages name it. */
  readonly title: string;
  readonly timeoutMs: number;
  readonly allowDataLoss: boolean;
  readonly location: string;
  /** Our own parameters of the URL, and the `clientParameters`. */
  readonly parameters: ReadonlyMap<string, string>;
}

const TLS_FILES = { tlsCa: "ca", tlsCert: "cert", tlsKey: "key" } as const;

export function resolveSettings(kind: StoreKind, source: unknown, options: NetworkStoreOptions): StoreSettings {
  const names = ["timeoutMs", "allowDataLoss"];
  if (!kind.clientParameters) names.push("tls");
  if (kind.location) names.push(kind.location.name);
  checkOptions(kind.factory, options, [...names, ...(kind.moreOptions ?? [])]);
  if (source === undefined || source === "") throw invalidUrl(kind, "is missing. Is its environment variable set?");
  const url = typeof source === "string" ? parseUrl(kind, source) : undefined;
  const others = url?.parameters ?? new URLSearchParams();
  const parameters = takeParameters(kind, others, names);

  /** The option, else the parameter as `fromText` reads it, else the default. */
  function pick<T>(name: string, fallback: T, fromText: (text: string) => unknown, check: (value: unknown) => T): T {
    const [option, text] = [(options as Record<string, unknown>)[name], parameters.get(name)];
    if (option !== undefined) return check(option);
    try {
      return text === undefined ? fallback : check(fromText(text));
    } catch (error) {
      throw invalidUrl(kind, `has a bad parameter: ${(error as Error).message.replace(/, not .*|\.$/, "")}`);
    }
  }

  const files = Object.entries(TLS_FILES).filter(([name]) => parameters.has(name));
  const implied = files.length > 0 || url?.scheme.startsWith("rediss") === true;
  const tls = pick<boolean | TlsOptions>("tls", implied, toBoolean, checkTls);
  if (implied && !tls) throw invalidUrl(kind, "asks for TLS while tls is false");
  if (tls && !url) throw new GraupelError("INVALID_ARGUMENT", "tls goes with a URL. Set TLS on your pool or client.");
  const readPem = (): Pem => ({
    ...Object.fromEntries(files.map(([name, part]) => [part, readFile(kind, name, parameters.get(name) ?? "")])),
    ...Object.fromEntries(Object.entries(tls).flatMap(([part, pem]) => (pem ? [[part, `${Buffer.from(pem)}`]] : []))),
  });
  // Where only the scheme asks for TLS, a parameter may say how much of the certificate to check.
  const isExplicit = files.length > 0 || options.tls !== undefined || parameters.has("tls");
  const mode = !tls ? "any" : isExplicit ? "full" : "on";
  const { location } = kind;
  const checkLocation = (value: unknown) => {
    if (typeof value === "string" && location?.pattern.test(value)) return value;
    throw new GraupelError("INVALID_ARGUMENT", `${location?.name} must be ${location?.rule}, not ${show(value)}.`);
  };

  return {
    url,
    parameters,
    title: url?.hosts.length ? `${kind.product} at ${showHosts(url.hosts)}` : kind.product,
    timeoutMs: pick("timeoutMs", checkStoreTimeout(), toInteger, checkStoreTimeout),
    allowDataLoss: pick("allowDataLoss", false, toBoolean, (allow) => checkBoolean("allowDataLoss", allow)),
    location: location ? pick(location.name, location.default, String, checkLocation) : "",
    ...resolveTls(kind, others, { mode, read: readPem }),
  };
}

/** Moves our parameters out of `all`, and refuses any that neither we nor the driver would heed. */
function takeParameters(kind: StoreKind, all: URLSearchParams, names: readonly string[]): Map<string, string> {
  const ours = [...names, ...(kind.clientParameters ?? Object.keys(TLS_FILES))];
  const rows = kind.parameters?.(all) ?? [];
  const heeded = rows.flatMap(([meaning, ...names]) => (meaning === "ignored" ? [] : names));
  const { location } = kind;
  const taken = new Map<string, string>();
  // A password's "=" may be missing, or its "&" not encoded, and then a name is a part of it.
  const mayHoldSecret = [...all.keys()].some((name) => /pass|secret|token/i.test(name));
  for (const [index, [name, value]] of [...all].entries()) {
    if (taken.has(name)) throw invalidUrl(kind, `has the parameter ${name} twice`);
    if (ours.includes(name)) taken.set(name, value);
    if (ours.includes(name) || rows.some((row) => row.includes(name, 1))) continue;
    const meant = nearMiss(name, [...ours, ...heeded]);
    const lacksEquals = value === "" && /password./i.test(name);
    if (meant === undefined && !lacksEquals && kind.driverParameters?.test(name)) continue;
    let advice = meant ? `Write ${meant}, or leave it out` : `It takes: ${ours.join(", ")}`;
    // Records may have been stored while this slip went unheeded, and correcting it would start their namespaces again.
    if (location && meant === location.name && kind.driverParameters?.test(name)) {
      advice += `. If this URL has been in use, leave it out: its records are in the ${meant} ${location.default}`;
    }
    const isSecret = lacksEquals || (mayHoldSecret && meant === undefined);
    const which = isSecret
      ? `in place ${index + 1}: see that it has its "=", and write a password's "&" as %26`
      : show(name);
    throw invalidUrl(kind, `has the unknown parameter ${which}. ${advice}`);
  }
  for (const name of taken.keys()) all.delete(name);
  return taken;
}

function toBoolean(text: string): boolean | undefined {
  return text === "true" || (text === "false" ? false : undefined);
}

function toInteger(text: string): number {
  return /^\d+$/.test(text) ? Number(text) : Number.NaN;
}

function checkTls(tls: unknown): boolean | TlsOptions {
  if (typeof tls === "boolean") return tls;
  if (typeof tls !== "object") throw new GraupelError("INVALID_ARGUMENT", "tls must be true, false or its options.");
  for (const [part, pem] of Object.entries(checkOptions("tls", tls as TlsOptions, Object.values(TLS_FILES)))) {
    if (pem === undefined || typeof pem === "string" || ArrayBuffer.isView(pem)) continue;
    throw new GraupelError("INVALID_ARGUMENT", `tls.${part} must be PEM text, as a string or a Buffer.`);
  }
  return tls as TlsOptions;
}
