// The fields of each version of UUID, and so of a TypeID.
import { type BitFields, cutBits, type FormattedId } from "./fields.ts";
import { msOfTimestamp, timestampOf } from "./gregorian.ts";
import { canonicalUuid, versionOf, wordsOfUuid } from "./hex.ts";
import { leadingMs } from "./words.ts";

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

const UNDASHED = /^(\w{8})(\w{4})(\w{4})(\w{4})(\w{12})$/;

export function inspectUuid(text: string): FormattedId {
  const id = canonicalUuid(text.length === 32 ? text.replace(UNDASHED, "$1-$2-$3-$4-$5") : text);
  const words = wordsOfUuid(id);
  const version = versionOf(words);
  const { fields, widths } = cutBits(words, UUID_WIDTHS[version ?? 0] as BitFields["widths"]);
  if (version === undefined) return { kind: "uuid", id, fields, widths };
  if (version !== 1 && version !== 6 && version !== 7) return { kind: "uuid", id, version, fields, widths };
  const ms = version === 7 ? leadingMs(words) : msOfTimestamp(timestampOf(version, words));
  return { kind: "uuid", id, time: new Date(ms).toISOString(), version, fields, widths };
}
