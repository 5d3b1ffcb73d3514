// One generator or sequence for each store and namespace in a thread, across reloads and copies of the package.
import { checkFunction, invalid } from "../core/check.ts";
import { sharedAcrossCopies } from "../core/copies.ts";
import { GraupelError } from "../core/errors.ts";
import { logAlarm } from "../core/events.ts";
import { show } from "../core/show.ts";
import type { NamespaceOptions } from "./options.ts";

/** The options in which `getGenerator` and `getSequence` differ from the functions that open one. */
export interface SharingOptions {
  /**
   * A name of your choice for a `Store` object. Calls that give the same name share, although a reload has made the
   * object anew, so never give one name to two stores. Default: they share only if they pass the very same object.
   */
  readonly storeKey?: string | undefined;
  /** Whether an opening waits for up to `timeoutMs` for a store that cannot be reached. Default: `true`. */
  readonly waitForStore?: boolean | undefined;
}

type Options = Omit<NamespaceOptions, "signal"> &
  SharingOptions & { readonly onEvent?: ((event: never) => void) | undefined };

export interface SharingRequest<Given extends Options, Handle> {
  /** What is asked for, such as `generator`. It tells apart those of one namespace, also between versions. */
  readonly subject: string;
  readonly options: Given;
  /** What to compare in place of an option that has several spellings. */
  readonly canonical?: Readonly<Record<string, unknown>>;
  /** Called only by the first to ask. `latest` gives the options with the latest store; `forget` lets another be made. */
  create(latest: () => Omit<Given, "storeKey">, forget: () => void): Handle;
}

/** Copies of any version share these, so the fields keep their names and meanings for good. */
interface Entry {
  handle?: unknown;
  /** The options that must agree: each as text, or as itself if it is a function. */
  readonly compared: ReadonlyMap<string, unknown>;
  /** The latest that were given, since a reload may have retired what the earlier ones refer to. */
  store: Options["store"];
  onEvent: Options["onEvent"];
}

/** @throws `SETTINGS_MISMATCH` if it was asked for before with other options. */
export function getShared<Given extends Options, Handle>(request: SharingRequest<Given, Handle>): Handle {
  const { subject, options, canonical, create } = request;
  const { store, storeKey, namespace = "default", waitForStore = true, onEvent, ...rest } = options;
  checkFunction("onEvent", onEvent);
  if (storeKey !== undefined && (typeof storeKey !== "string" || storeKey === "")) {
    throw invalid("storeKey", storeKey, "text that is not empty");
  }
  const { entries, storeName } = locate(store, storeKey);
  const key = JSON.stringify([subject, spell(namespace), storeName]);
  const compared = comparable({ ...rest, waitForStore, ...canonical });

  const entry = entries.get(key) ?? { compared, store, onEvent };
  checkAgreement(`The ${subject} of namespace ${show(namespace)}`, entry.compared, compared);
  entry.store = store;
  entry.onEvent = onEvent ?? entry.onEvent;
  const relay = (event: never) => (entry.onEvent ?? logAlarm)(event);
  const latest = () => ({ ...rest, namespace, waitForStore, store: entry.store, onEvent: relay });
  entry.handle ??= create(latest as () => Options as () => Given, () => entries.delete(key));
  entries.set(key, entry);
  return entry.handle as Handle;
}

/** Where the entries of a store are kept: with its object, or else under its name. */
function locate(store: unknown, storeKey: string | undefined): { entries: Map<string, Entry>; storeName?: string } {
  // Weak also so that printing `globalThis` shows no URL, which may hold a password.
  const all = sharedAcrossCopies("shared", new WeakMap<object, Map<string, Entry>>());
  const entriesOf = (owner: object) => {
    const entries = all.get(owner) ?? new Map<string, Entry>();
    all.set(owner, entries);
    return entries;
  };
  if (typeof store === "string" && store !== "") return { entries: entriesOf(all), storeName: `url ${store}` };
  // Two variables that are both unset at build time may name two stores at run time.
  if (!isObject(store)) return { entries: new Map() };
  return storeKey === undefined
    ? { entries: entriesOf(store) }
    : { entries: entriesOf(all), storeName: `key ${storeKey}` };
}

function checkAgreement(subject: string, before: Entry["compared"], now: Entry["compared"]): void {
  const differences = [...new Set([...before.keys(), ...now.keys()])].flatMap((name) => {
    const [was, is] = [before.get(name), now.get(name)];
    if (was === is) return [];
    const [wasText, isText] = [was, is].map((value) => (typeof value === "function" ? "a function" : value));
    return `${name} was ${wasText ?? "not given"}, and is now ${wasText === isText ? "another" : (isText ?? "not given")}`;
  });
  if (differences.length === 0) return;
  throw new GraupelError(
    "SETTINGS_MISMATCH",
    `${subject} in this store was asked for before with other options: ${differences.join("; ")}. Ask for it in one module, and import that. To change an option, restart the process or close it first.`,
  );
}

function comparable(options: object): Map<string, unknown> {
  return new Map(givenIn(options).map(([name, value]) => [name, typeof value === "function" ? value : spell(value)]));
}

/** One text for values that mean the same. No option that is valid nests deeper than this goes. */
function spell(value: unknown): string {
  if (!isObject(value)) return spellPlain(value);
  const fields = givenIn(value).map(([name, field]) => `${name}: ${spellPlain(field)}`);
  return `{ ${fields.sort().join(", ")} }`;
}

function spellPlain(value: unknown): string {
  return typeof value === "bigint" ? `${value}` : typeof value === "string" ? JSON.stringify(value) : show(value);
}

function givenIn(options: object): [string, unknown][] {
  return Object.entries(options).filter(([, value]) => value !== undefined);
}

function isObject(value: unknown): value is object {
  return typeof value === "object" && value !== null;
}

/** The option names of the function that shares, from those of the one that opens. One signal cannot serve all. */
export function sharedOptionNames(names: readonly string[]): string[] {
  return [...names.filter((name) => name !== "signal"), "storeKey"];
}
