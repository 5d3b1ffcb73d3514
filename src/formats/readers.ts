// What an ID of each format holds. graupel reads MongoDB's ObjectId and xid, and does not make them.
import { type BitFields, cutBits, type FormattedId } from "./fields.ts";
import { msOfUuid } from "./gregorian.ts";
import { decodeUuid, HEX_VALUES, parseUuid, versionOf } from "./hex.ts";
import { ksuidTime, ksuidToBytes } from "./ksuid.ts";
import { notAnId } from "./syntax.ts";
import { typeidPrefix, typeidToUuid } from "./typeid.ts";
import { ulidToBytes } from "./ulid.ts";
import { digitValues, wordsOfBytes, wordsOfDigits } from "./words.ts";

/** By version (0 for none), with the names of RFC 9562. Version 2 is from DCE 1.1, and gives up the low bits of its time. */
const UUID_WIDTHS: Record<number, BitFields["widths"]> = {
  0: { value: 128 },
  1: { time_low: 32, time_mid: 16, ver: 4, time_high: 12, var: 2, clock_seq: 14, node: 48 },
  2: { local_id: 32, time_mid: 16, ver: 4, time_high: 12, var: 2, clock_seq: 6, domain: 8, node: 48 },
  3: { md5_high: 48, ver: 4, md5_mid: 12, var: 2, md5_low: 62 },
  4: { random_a: 48, ver: 4, random_b: 12, var: 2, random_c: 62 },
  5: { sha1_high: 48, ver: 4, sha1_mid: 12, var: 2, sha1_low: 62 },
  6: { time_high: 32, time_mid: 16, ver: 4, time_low: 12, var: 2, clock_seq: 14, node: 48 },
  7: { unix_ts_ms: 48, ver: 4, rand_a: 12, var: 2, rand_b: 62 },
  8: { custom_a: 48, ver: 4, custom_b: 12, var: 2, custom_c: 62 },
};
for (const widths of Object.values(UUID_WIDTHS)) Object.freeze(widths);

const ULID_WIDTHS = Object.freeze({ time: 48, random: 80 });
const KSUID_WIDTHS = Object.freeze({ time: 32, random: 128 });
const OBJECT_ID_WIDTHS = Object.freeze({ time: 32, random: 40, counter: 24 });
const XID_WIDTHS = Object.freeze({ time: 32, machine: 24, pid: 16, counter: 24 });

const XID_VALUES = /* @__PURE__ */ digitValues("0123456789abcdefghijklmnopqrstuv");
const UNDASHED = /^(\w{8})(\w{4})(\w{4})(\w{4})(\w{12})$/;

/** For a format whose `time` field counts units of `unitMs` from 1970. */
function timed(kind: FormattedId["kind"], id: string, bits: BitFields, unitMs: number): FormattedId {
  return { kind, id, time: new Date(Number(bits.fields.time) * unitMs).toISOString(), ...bits };
}

export function readUuid(text: string): FormattedId {
  const id = parseUuid(text.length === 32 ? text.replace(UNDASHED, "$1-$2-$3-$4-$5") : text);
  const words = decodeUuid(id);
  const version = versionOf(words);
  const ms = msOfUuid(words);
  const { fields, widths } = cutBits(words, UUID_WIDTHS[version ?? 0] as BitFields["widths"]);
  if (version === undefined) return { kind: "uuid", id, fields, widths };
  if (ms === undefined) return { kind: "uuid", id, version, fields, widths };
  return { kind: "uuid", id, time: new Date(ms).toISOString(), version, fields, widths };
}

export function readUlid(text: string): FormattedId {
  return timed("ulid", text.toUpperCase(), cutBits(wordsOfBytes("ULID", ulidToBytes(text), 4), ULID_WIDTHS), 1);
}

export function readKsuid(id: string): FormattedId {
  const bits = cutBits(wordsOfBytes("KSUID", ksuidToBytes(id), 5), KSUID_WIDTHS);
  return { kind: "ksuid", id, time: ksuidTime(id).toISOString(), ...bits };
}

export function readNanoid(id: string): FormattedId {
  const message =
    "The text may be a NanoID, going only by its length and alphabet. A NanoID is random, and holds no time or fields.";
  return { kind: "nanoid", id, fields: {}, widths: Object.freeze({}), notes: [{ code: "maybe-nanoid", message }] };
}

export function readTypeid(id: string): FormattedId {
  return { ...readUuid(typeidToUuid(id)), kind: "typeid", id, prefix: typeidPrefix(id) };
}

/** Takes 24 hexadecimal digits. */
export function readObjectId(text: string): FormattedId {
  const id = text.toLowerCase();
  return timed("objectid", id, cutBits(wordsOfDigits(id, HEX_VALUES, 16, 3), OBJECT_ID_WIDTHS), 1000);
}

/** Takes 20 digits of lower-case base32hex: 96 bits, and 4 of padding. */
export function readXid(id: string): FormattedId {
  if (!/[0g]$/.test(id)) throw notAnId("valid xid", id, `its last character is not "0" or "g"`);
  const words = wordsOfDigits(id, XID_VALUES, 32, 4);
  return timed("xid", id, cutBits(words, XID_WIDTHS, 4 * 32 - 20 * 5), 1000);
}
