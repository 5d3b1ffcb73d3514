// MongoDB's ObjectId, which graupel reads and does not make.
import { showTime } from "../core/show.ts";
import { cutBits, type FormattedId } from "./fields.ts";

/** Takes 24 hexadecimal digits. */
export function inspectObjectId(text: string): FormattedId {
  const bits = cutBits(BigInt(`0x${text}`), { time: 32, random: 40, counter: 24 });
  return { kind: "objectid", id: text.toLowerCase(), time: showTime(Number(bits.fields.time) * 1000), ...bits };
}
