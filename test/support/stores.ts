import { execFile } from "node:child_process";
import { inspect, promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { openStore } from "../../src/stores/open.ts";
import { storeConformance } from "../../src/testing/index.ts";
import { startProxy } from "./proxy.ts";

export const PASSWORD = "hunter2/p@ss#%";
/** For calls that must succeed, on a machine of any speed. */
export const PATIENT = { timeoutMs: 60_000 };

export function withParameters(url, parameters) {
  const [base, query] = url.split("?");
  return `${base}?${new URLSearchParams({ ...Object.fromEntries(new URLSearchParams(query)), ...parameters })}`;
}

/** The URL, with a deadline that no busy machine reaches. */
export function patient(url: string): string {
  return `${url}${url.includes("?") ? "&" : "?"}timeoutMs=${PATIENT.timeoutMs}`;
}

export function withLogin(url, user, password) {
  return url.replace(/\/\/(?:[^/]*@)?/, `//${user}:${encodeURIComponent(password)}@`);
}

/** Closes it when the test ends. */
export function closing(resource, close = () => resource.close()) {
  onTestFinished(close);
  return resource;
}

export async function open(url, parameters = {}) {
  return closing(await openStore(withParameters(url, { ...PATIENT, ...parameters })));
}

export async function proxyTo(url) {
  return closing(await startProxy(url));
}

/** The first byte of a TLS record of data. */
const ENCRYPTED = 23;

/** Whether a request carries `value`, in any adapter's encoding. One that is encrypted is taken to. */
export const carries = (value) => (request) =>
  request[0] === ENCRYPTED ||
  request.includes(JSON.stringify(value)) ||
  ["utf8", "hex", "base64"].some((encoding) => request.includes(Buffer.from(value).toString(encoding)));

export function testConformance(openOne) {
  for (const { name, run } of storeConformance(openOne)) test(name, run);
}

/** What `diagnose` finds, apart from its note on restores, of which there must be one. */
export async function faultsOf(store) {
  const findings = await store.diagnose();
  expect(findings.filter(({ subject }) => subject === "restore")).toMatchObject([{ level: "ok" }]);
  return findings.filter(({ subject }) => subject !== "restore");
}

/** The error that `call` rejects with, once it is seen to hold the password nowhere. */
export async function failureOf(call) {
  const error = await call.then(
    () => expect.unreachable("The call succeeded."),
    (thrown) => thrown,
  );
  expect(inspect(error, { depth: null, showHidden: true })).not.toContain("hunter2");
  return error;
}

/** Runs a module with the built package's `openStore` in scope, and `url` open as `store`. */
export function runWithStore(url, body) {
  const code = `import { openStore } from "graupel/stores"; const store = await openStore(process.argv[1]); ${body}`;
  return promisify(execFile)(process.execPath, ["--input-type=module", "-e", code, url], { timeout: 50_000 });
}
