// Keys come from a variable or a file. An argument would show in the process list and the shell's history.
import { Buffer } from "node:buffer";
import { createReadStream } from "node:fs";
import { Option } from "commander";
import { GraupelError } from "../core/errors.ts";
import { resolveKey } from "../mask/key.ts";
import { setting } from "./flags.ts";

const MAX_KEY_FILE_BYTES = 8192;

export const keyFlags = (): Option[] => [
  setting("--key-file <path>", "a file that holds the key, instead of GRAUPEL_KEY"),
  // Known only so that it can be refused: the parser would repeat an unknown "--key=…", key and all.
  new Option("--key <key>").hideHelp().argParser(() => {
    throw new GraupelError(
      "INVALID_ARGUMENT",
      "There is no --key, since other users can see a process's arguments. Use GRAUPEL_KEY or --key-file.",
    );
  }),
];

/** The current key, then any old ones. @throws `INVALID_KEY`, `INVALID_FILE` */
export async function readKeys(file: string | undefined): Promise<[Uint8Array, ...Uint8Array[]]> {
  const variable = process.env.GRAUPEL_KEY || undefined;
  if (file !== undefined && variable !== undefined) {
    throw new GraupelError("INVALID_ARGUMENT", "Both GRAUPEL_KEY and a key file are given. Leave one out.");
  }
  const text = file === undefined ? variable : await readKeyFile(file);
  if (text === undefined) {
    throw new GraupelError(
      "INVALID_ARGUMENT",
      `This command needs a key in GRAUPEL_KEY, or in a file named by --key-file. "openssl rand -hex 32" makes one.`,
    );
  }
  const source = file === undefined ? "GRAUPEL_KEY" : "the key file";
  const [first, ...rest] = text.split(/[\s,]+/).filter(Boolean);
  return [
    resolveKey(`The key in ${source}`, first),
    ...rest.map((key, n) => resolveKey(`Key ${n + 2} in ${source}`, key)),
  ];
}

async function readKeyFile(file: string): Promise<string> {
  const chunks = await createReadStream(file, { end: MAX_KEY_FILE_BYTES })
    .toArray()
    .catch(({ code }) => {
      // Neither the path nor the cause is passed on: the "path" may be the key itself, given by mistake.
      throw new GraupelError("INVALID_FILE", `The key file cannot be read (${code}). --key-file takes a path.`);
    });
  const bytes = Buffer.concat(chunks);
  if (bytes.length > MAX_KEY_FILE_BYTES) {
    throw new GraupelError("INVALID_FILE", `A key file holds ${MAX_KEY_FILE_BYTES} bytes at most, and this has more.`);
  }
  // PowerShell's ">" writes UTF-16.
  return bytes.toString(bytes[0] === 0xff && bytes[1] === 0xfe ? "utf16le" : "utf8");
}
