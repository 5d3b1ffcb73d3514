// Which scheme answers which needs. docs/choosing.md has the same answers.
import { SCHEMES, type Scheme, type SchemeKey } from "./schemes.ts";

export interface Answers {
  readonly width: "any" | "bigint";
  readonly store: "yes" | "serverless" | "no";
  readonly order: "time" | "none" | "scope" | "fleet" | "gapless" | "cause";
  readonly time: "shown" | "hidden";
  readonly stack: "any" | "uuid" | "text" | "dense";
  readonly url: "no" | "yes";
}

export interface Advice extends Scheme {
  /** The needs that it does not meet by itself, and what to do about each. */
  readonly caveats: readonly string[];
}

/** Each question, with its answers. The first is the default. */
export const QUESTIONS: { readonly [Key in keyof Answers]: readonly [string, Record<Answers[Key], string>] } = {
  width: ["Must the ID fit 64 bits?", { any: "No", bigint: "Yes, a BIGINT" }],
  store: [
    "Where are the IDs made?",
    {
      yes: "On servers that share a database",
      serverless: "In serverless or edge functions",
      no: "In browsers, or on hosts with no shared database",
    },
  ],
  order: [
    "What order must the IDs have?",
    {
      time: "Roughly by time",
      none: "None",
      scope: "Exact within a group, as in a chat",
      fleet: "Exact everywhere",
      gapless: "Exact with no gaps, as for invoices",
      cause: "A reply after its question",
    },
  ],
  time: ["May the ID reveal when it was made?", { shown: "Yes", hidden: "No" }],
  stack: [
    "What form does your other code expect?",
    { any: "Any", uuid: "UUIDs", text: "Sortable text", dense: "Small numbers" },
  ],
  url: ["Does the ID go in URLs?", { no: "No", yes: "Yes" }],
};

const COUNTERS: Partial<Record<Answers["order"], SchemeKey>> = { scope: "scoped", fleet: "strict", gapless: "gapless" };
const SNOWFLAKES: Record<Answers["store"], SchemeKey> = { yes: "snowflake", serverless: "onDemand", no: "static" };
const INTEGERS: readonly SchemeKey[] = [...Object.values(COUNTERS), ...Object.values(SNOWFLAKES), "block"];

function pick({ width, store, order, time, stack, url }: Answers): SchemeKey {
  if (order === "cause") return "hybrid";
  const counter = COUNTERS[order];
  if (store !== "no" && counter !== undefined) return counter;
  // A function that is frozen or killed would waste the rest of its block.
  if (store !== "no" && stack === "dense") return store === "serverless" ? "strict" : "block";
  if (width === "bigint") return SNOWFLAKES[store];
  if (time === "hidden") return url === "yes" && stack !== "uuid" ? "nanoid" : "uuidv4";
  if (stack === "text") return "ulid";
  return url === "yes" && stack !== "uuid" ? "typeid" : "uuidv7";
}

export function advise(answers: Answers): Advice {
  const { store, order, time, stack, url } = answers;
  const key = pick(answers);
  const integer = INTEGERS.includes(key);
  const isSequence = key === "block" || key === "strict" || key === "scoped";
  const caveats = [
    store === "no" &&
      (order in COUNTERS || stack === "dense") &&
      "Exact order and small numbers both need a shared counter. Use this ID offline, and number each record when it reaches a server.",
    key === "onDemand" &&
      "In an edge runtime such as Cloudflare Workers, pass a store object in place of the URL, as docs/serverless.md shows.",
    store === "serverless" &&
      isSequence &&
      "Sequences do not run in an edge runtime such as Cloudflare Workers. There, ask a sidecar for the numbers over HTTP.",
    isSequence &&
      "A sequence can have gaps, and its order is not the order in which rows commit. For invoice numbers, which must have no gaps, use the gapless counter.",
    integer &&
      (time === "hidden" || url === "yes") &&
      "An integer ID hints at its age and at how many you make. Keep it inside your system, and show an opaque token from graupel/mask.",
    integer && stack === "uuid" && "This ID is an integer, so code that expects a UUID needs a UUID column beside it.",
    (key === "uuidv4" || key === "nanoid") &&
      (order !== "none" || stack === "text") &&
      "Any ID that sorts by time shows its time. Use the random ID in public, and order the rows by another column.",
    key === "hybrid" &&
      "A stamp shows its time, and two hosts can issue the same stamp. Give each record an ID as well.",
  ];
  return { ...SCHEMES[key], caveats: caveats.filter((caveat) => typeof caveat === "string") };
}
