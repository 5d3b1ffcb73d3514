// How statements reach a server, and how values get into them. The SQL is the same for every driver.
import { bytesToHex, hexToBytes } from "@noble/hashes/utils.js";
import { unless } from "../network/errors.ts";

/** A row's columns by name, as text. NULL is `undefined`. */
export type Row = Readonly<Record<string, string | undefined>>;

/** Runs one SELECT, whose columns are text or small integers with names of one word in lower case. */
export type Read = (sql: string) => Promise<Row[]>;

/** Runs one INSERT or UPDATE, and commits it durably or rejects. Resolves with whether it wrote its row. */
export type Write = (sql: string) => Promise<boolean>;

export interface Driver {
  readonly read: Read;
  readonly write: Write;
  /** Runs a statement that cannot be part of another: CREATE or SHOW. */
  execute(sql: string): Promise<Row[]>;
  /** Set if a warning that the server gives with a commit goes unseen. */
  readonly hidesWarnings?: true;
}

const PARAMETER = /\?'([^']*)'/g;
const MAX_WRITE_TRIES = 5;

/** A literal that a driver may send apart from its statement. Keys, terms and hex qualify: none has a quote. */
export function parameter(text: string): string {
  return `?'${text}'`;
}

/** The statement as one message, so that a pooler sees nothing prepared. */
export function inlineParameters(sql: string): string {
  return sql.replace(PARAMETER, "'$1'");
}

/** The statement with placeholders, so that a driver which prepares statements sees only a few. */
export function bindParameters(sql: string, placeholder: (position: number) => string): [string, string[]] {
  const values: string[] = [];
  return [sql.replace(PARAMETER, (_, value) => placeholder(values.push(value))), values];
}

/** Values travel as the hex of their UTF-8, which no driver, character set or collation alters. Edge runtimes have no Buffer. */
export function toHex(text: string): string {
  return bytesToHex(new TextEncoder().encode(text));
}

export function fromHex(hex: string): string {
  return new TextDecoder("utf-8", { ignoreBOM: true }).decode(hexToBytes(hex));
}

export function toRow(columns: object): Row {
  return Object.fromEntries(Object.entries(columns).map(([name, value]) => [name, toText(value)]));
}

function toText(value: unknown): string | undefined {
  return ArrayBuffer.isView(value) ? new TextDecoder().decode(value as Uint8Array) : value?.toString();
}

/** Sends a write again after an error which says that it was rolled back in favour of a rival. */
export function retrying(write: Write, rolledBack: (error: unknown) => boolean): Write {
  return async (sql) => {
    for (let tries = 1; tries < MAX_WRITE_TRIES; tries++) {
      const written = await unless(rolledBack, write(sql));
      if (written !== undefined) return written;
    }
    return write(sql);
  };
}
