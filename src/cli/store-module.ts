// `--store-module`: a store that has no URL, as the default export of the user's own module.
import { existsSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { GraupelError } from "../core/errors.ts";
import { systemRuntime } from "../core/runtime.ts";
import { messageOf } from "../core/show.ts";
import { withDeadline } from "../core/wait.ts";
import type { Store } from "../stores/contract.ts";
import { hidePasswords } from "./io.ts";

const LOAD_TIMEOUT_MS = 60_000;
const STORE_CALLS = ["get", "list", "swap", "close"];

/** A command in a message, unless that names its store. */
const ADVISED_COMMAND = /\bgraupel (?:init|nodes|reserve|fence|resume|doctor)\b(?! --store)/g;

/** Runs the module. @throws `INVALID_FILE`, `ABORTED` */
export function loadStoreModule(file: string, signal: AbortSignal): Promise<Store> {
  const refused = (problem: string) =>
    new GraupelError("INVALID_FILE", hidePasswords(`The store module "${file}" ${problem}`));
  const timedOut = () => refused(`did not load within ${LOAD_TIMEOUT_MS / 1000} s.`);

  return withDeadline(systemRuntime, { timeoutMs: LOAD_TIMEOUT_MS, timedOut, signal }, async () => {
    if (!existsSync(file)) throw refused("does not exist. Give the path of a JavaScript file.");
    const exported = await defaultExportOf(file).catch((error: unknown) => {
      throw refused(`failed to load: ${messageOf(error)}`);
    });
    if (STORE_CALLS.every((name) => typeof Object(exported)[name] === "function")) return exported as Store;
    throw refused(
      `must have a Store as its default export, as in "export default sqlStore(…)", but that is of type ${typeof exported}. A pool or a client needs its adapter, and a URL goes in --store.`,
    );
  });
}

async function defaultExportOf(file: string): Promise<unknown> {
  const { default: exported } = await import(pathToFileURL(file).href);
  // A module that was compiled to CommonJS has it one level down.
  return exported?.default ?? exported;
}

/** Makes the commands that a message advises name this module, so that they can be run as they are printed. */
export function adviseFor(file: string): (message: string) => string {
  const word = /^[\w./-]+$/.test(file) ? file : `'${file.replaceAll("'", "'\\''")}'`;
  return (message) =>
    message
      .replace(ADVISED_COMMAND, (command) => `${command} --store-module ${word}`)
      .replaceAll("the same --store", "$&-module");
}
