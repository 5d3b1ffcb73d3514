// One JSON object a line. Rows are never written from their parsed form, which would round their numbers.
import { messageOf, show, showTime } from "../../core/show.ts";
import { checkAbsent, findColumn, noColumn, placesOf } from "./column.ts";
import { textOf } from "./encoding.ts";
import { badFile, type Row, type Table, type TableOptions } from "./rows.ts";

type JsonObject = Record<string, unknown>;

const STRING = String.raw`"[^"\\]*(?:\\.[^"\\]*)*"`;
const STRING_OR_NUMBER = new RegExp(String.raw`${STRING}|-?\d[\d.e+-]*`, "gi");
const STRING_OR_NON_FINITE = new RegExp(`${STRING}|NaN|-?Infinity`, "g");

export function openJsonLines(lines: AsyncIterable<Row[]>, { columns, added, optional }: TableOptions): Table {
  let found = false;
  let lastNames: string[] | undefined;

  function cellOf(text: string, row: JsonObject, column: string): string {
    const value = untagged(valueAt(row, column));
    found ||= value !== undefined;
    if (typeof value === "string") return value;
    if (typeof value === "number") return untagged(valueAt(parseObject(withNumbersQuoted(text)), column)) as string;
    if (optional && (value === undefined || value === null)) return "";
    if (value === undefined) throw noColumn(Object.keys(row), column);
    throw badFile(`${show(column)} holds ${show(value)}, not text or a number.`);
  }

  return {
    linesAbove: 0,
    batches: (async function* () {
      yield* lines;
      if (optional && !found && lastNames) throw noColumn(lastNames, columns[0]);
    })(),
    cellsOf({ raw }) {
      const text = asStrictJson(textOf(raw));
      const row = parseObject(text);
      lastNames = Object.keys(row);
      checkAbsent(lastNames, added);
      return columns.map((column) => cellOf(text, row, column));
    },
    writeHeader: () => "",
    writeRows: (rows, values) =>
      rows.map(({ raw }, n) => `{"${added}":"${values[n]}",${raw.slice(raw.indexOf("{") + 1)}\n`).join(""),
  };
}

function parseObject(text: string): JsonObject {
  let problem = "it does not start with {";
  try {
    if (text.trimStart().startsWith("{")) return JSON.parse(text);
  } catch (error) {
    problem = show(messageOf(error));
  }
  throw badFile(`It is not a JSON object (${problem}). JSON Lines has one whole object on each line.`);
}

/** Python writes NaN and Infinity, which JSON lacks. They count as null. */
function asStrictJson(json: string): string {
  if (!/NaN|Infinity/.test(json)) return json;
  return json.replace(STRING_OR_NON_FINITE, (token) => (token.startsWith('"') ? token : "null"));
}

/** Keeps the digits as they were written, which JSON.parse would round from 2^53 up. */
function withNumbersQuoted(json: string): string {
  return json.replace(STRING_OR_NUMBER, (token) => (token.startsWith('"') ? token : `"${token}"`));
}

/** The value of the key that fits `path`, or failing that, of `data.id` the `id` inside `data`. */
function valueAt(parent: unknown, path: string): unknown {
  if (!isObject(parent)) return parent === null ? null : undefined;
  if (Object.hasOwn(parent, path)) return parent[path];
  const names = Object.keys(parent);
  if (placesOf(names, path).length > 0) return parent[names[findColumn(names, path)] as string];
  const dot = path.indexOf(".");
  return dot < 0 ? undefined : valueAt(valueAt(parent, path.slice(0, dot)), path.slice(dot + 1));
}

/** MongoDB exports a value inside its type: `{ "$oid": … }`. A number inside `$date` is always milliseconds. */
function untagged(value: unknown): unknown {
  if (!isObject(value)) return value;
  const { $oid, $uuid, $numberLong, $date } = value;
  const ms = isObject($date) ? $date.$numberLong : $date;
  if (typeof ms === "number" || (typeof ms === "string" && /^-?\d+$/.test(ms))) return showTime(Number(ms));
  return $oid ?? $uuid ?? $numberLong ?? $date ?? value;
}

function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null;
}
