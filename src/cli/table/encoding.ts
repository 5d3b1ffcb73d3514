// Rows are handled as bytes, in strings of one character a byte. Separators, quotes, times and IDs are ASCII in UTF-8
// and in the legacy encodings alike, so no encoding has to be guessed, and other cells come out as they went in.
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { badFile } from "./rows.ts";
import { type Chunks, peek } from "./source.ts";

/** Node's name for one character a byte. */
export const BYTES = "latin1";

/** The input's bytes, converted to UTF-8 if its byte-order mark or `named` says that it has another encoding. */
export async function* readBytes(input: Chunks, named?: string): AsyncIterable<string> {
  const [head, chunks] = await peek(input, 3, (chunk) => chunk.length);
  const decoder = new TextDecoder(getBOMEncoding(Buffer.concat(head)) ?? named, { fatal: true });
  const convert = (chunk: Buffer, stream: boolean) => {
    try {
      return decoder.encoding === "utf-8" ? chunk : Buffer.from(decoder.decode(chunk, { stream }));
    } catch {
      const encoding = decoder.encoding.toUpperCase();
      throw badFile(`The input was read as ${encoding}, but is damaged or has another encoding.`);
    }
  };
  for await (const chunk of chunks) yield convert(chunk, true).toString(BYTES);
  yield convert(Buffer.alloc(0), false).toString(BYTES);
}

/** The text of bytes that are to be understood or shown. What is not UTF-8 becomes U+FFFD. */
export function textOf(bytes: string): string {
  return /[\x80-\xff]/.test(bytes) ? Buffer.from(bytes, BYTES).toString() : bytes;
}

/** What to add to a refusal that shows `text`, if its cause may be the encoding. */
export function encodingHint(text: string): string {
  return text.includes("\ufffd") ? " The input is not UTF-8: name its encoding with --encoding." : "";
}
