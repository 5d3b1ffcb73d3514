// Turns what drivers throw into errors that name the cause and the remedy, and hold no password.
import { type ErrorCode, GraupelError } from "../../core/errors.ts";
import { messageOf } from "../../core/show.ts";
import { REPLICA } from "../findings.ts";
import type { StoreUrl } from "./url.ts";

/** The pattern is tried on the driver's code and message, joined by a space. */
export type ErrorRule = readonly [pattern: RegExp, code: ErrorCode, remedy: string];

export const CHECK_LOGIN = "Check the user and the password; percent-encode them in a URL.";
export const CHECK_REPLICAS = "Check that the replicas are up and keep pace.";

/** The `retryAfterMs` of a server that is up, and has no room for this call now. */
export const BUSY_RETRY_MS = 1000;
const NO_CONNECTION_LEFT =
  /^53300|^ER_(?:CON_COUNT|TOO_MANY_USER_CONN)|max number of clients|no more connections allowed/;

const TLS_RULES: readonly ErrorRule[] = [
  [
    /^\w*(?:CERT|UNABLE_TO_VERIFY)|certificate/,
    "STORE_DENIED",
    "Name the server's authority with tlsCa, use a host name that is in its certificate, and if it wants a client certificate give tlsCert and tlsKey.",
  ],
  [
    /^(?:ERR_SSL|ERR_OSSL|EPROTO)|not support (?:SSL|secure)/,
    "STORE_DENIED",
    "Check that this port serves TLS, and the PEM files.",
  ],
];
const OTHERWISE: ErrorRule = [
  /^/,
  "STORE_UNAVAILABLE",
  "Check that it is up, and the host, the port and the TLS setting.",
];

export function explain(
  error: unknown,
  errorRules: readonly ErrorRule[],
  { title, url }: { readonly title: string; readonly url?: StoreUrl | undefined },
): GraupelError {
  if (error instanceof GraupelError) return error;
  const { code = "" } = Object(error) as { code?: unknown };
  const signature = `${code} ${messageOf(error)}`;
  const [, ourCode, remedy] = [...errorRules, ...TLS_RULES].find(([pattern]) => pattern.test(signature)) ?? OTHERWISE;
  const passwords = [...(url?.parameters ?? [])].flatMap(([name, value]) => (/password$/i.test(name) ? [value] : []));
  const message = [url?.password, ...passwords]
    .flatMap((secret) => (secret ? [encodeURIComponent(secret), secret] : []))
    .reduce((text, secret) => text.replaceAll(secret, "***"), messageOf(error));
  // A copy: the driver's own error can hold its client, or the command that logged in.
  const cause = Object.assign(new Error(message), { code });
  const retryAfterMs = NO_CONNECTION_LEFT.test(signature) ? BUSY_RETRY_MS : undefined;
  return new GraupelError(ourCode, `${title}: ${message.trim().replace(/\.$/, "")}. ${remedy}`, {
    cause,
    retryAfterMs,
  });
}

export function codeOf(error: unknown): string {
  return String((error as { code?: unknown } | undefined)?.code);
}

/** Resolves to `undefined` in place of an error that `expected` accepts. */
export function unless<T>(expected: (error: unknown) => boolean, work: Promise<T>): Promise<T | undefined> {
  return work.catch((error) => (expected(error) ? undefined : Promise.reject(error)));
}

export function hasCode(...codes: (string | number)[]): (error: unknown) => boolean {
  return (error) => codes.map(String).includes(codeOf(error));
}

export function says(pattern: RegExp): (error: unknown) => boolean {
  return (error) => pattern.test(messageOf(error));
}

export function showReplicas(count: number): string {
  return count === 1 ? "1 replica" : `${count} replicas`;
}

export function onReplica(title: string): GraupelError {
  return new GraupelError("STORE_UNAVAILABLE", `${title}: ${REPLICA.message} ${REPLICA.remedy}`);
}
