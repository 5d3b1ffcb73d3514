// Times one maker of IDs, named by the first argument. Only its own package is loaded.
import { createRequire } from "node:module";
import { answer, timeCalls } from "../timing.ts";

type Make = () => string;

const require = createRequire(import.meta.url);

export type Maker =
  | `${"graupel" | "uniku"} ${"uuidv7" | "uuidv4" | "ulid" | "ksuid" | "nanoid" | "typeid"}`
  | `${"graupel " | ""}nanoid ${"base62" | "hex"}`
  | ("uuidv7" | "uuid" | `crypto.randomUUID${"" | "v7"}` | "ulid" | "ulidx" | "ksuid" | "typeid-js" | "nanoid");

const BASE62 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const HEX = "0123456789abcdef";
const ourNanoid = async (alphabet: string) => (await import("graupel/nanoid")).createNanoid({ alphabet });
const theirNanoid = async (alphabet: string) => (await import("nanoid")).customAlphabet(alphabet);

const MAKERS: Record<Maker, () => Promise<Make>> = {
  "graupel uuidv7": async () => (await import("graupel/uuid")).uuidv7,
  "graupel uuidv4": async () => (await import("graupel/uuid")).uuidv4,
  "graupel ulid": async () => (await import("graupel/ulid")).ulid,
  "graupel ksuid": async () => (await import("graupel/ksuid")).ksuid,
  "graupel nanoid": async () => (await import("graupel/nanoid")).nanoid,
  "graupel nanoid base62": () => ourNanoid(BASE62),
  "graupel nanoid hex": () => ourNanoid(HEX),
  "graupel typeid": async () => {
    const { typeid } = await import("graupel/typeid");
    return () => typeid("user");
  },
  "uniku uuidv7": async () => (await import("uniku/uuid/v7")).uuidv7,
  "uniku uuidv4": async () => (await import("uniku/uuid/v4")).uuidv4,
  "uniku ulid": async () => (await import("uniku/ulid")).ulid,
  "uniku ksuid": async () => (await import("uniku/ksuid")).ksuid,
  "uniku nanoid": async () => (await import("uniku/nanoid")).nanoid,
  "uniku typeid": async () => {
    const { typeid } = await import("uniku/typeid");
    return () => typeid("user");
  },
  // The types are those of Node.js 20, which lacks it.
  "crypto.randomUUIDv7": async () => require("node:crypto").randomUUIDv7 as Make,
  uuidv7: async () => (await import("uuidv7")).uuidv7,
  uuid: async () => (await import("uuid")).v7,
  "crypto.randomUUID": async () => (await import("node:crypto")).randomUUID,
  ulid: async () => (await import("ulid")).monotonicFactory(),
  ulidx: async () => (await import("ulidx")).monotonicFactory(),
  ksuid: async () => {
    const KSUID = require("ksuid") as { randomSync(): { string: string } };
    return () => KSUID.randomSync().string;
  },
  "typeid-js": async () => {
    const { typeidUnboxed } = await import("typeid-js");
    return () => typeidUnboxed("user");
  },
  nanoid: async () => (await import("nanoid")).nanoid,
  "nanoid base62": () => theirNanoid(BASE62),
  "nanoid hex": () => theirNanoid(HEX),
};

/** Reads every character, so that a string left as a tree of pieces is paid for. */
function hash(id: string): number {
  let sum = 0;
  for (let at = 0; at < id.length; at++) sum = (Math.imul(sum, 31) + id.charCodeAt(at)) | 0;
  return sum;
}

const make: Make = await MAKERS[process.argv[2] as Maker]();
const call = () => hash(make());

// Bursts of about a millisecond. A shorter one could fall between two refills of a maker's buffer, and hide their cost.
const { ns } = timeCalls(call, { calls: 20 });
answer(timeCalls(call, { calls: Math.ceil(1e6 / ns) }));
