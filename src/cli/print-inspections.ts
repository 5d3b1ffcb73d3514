// The forms in which `graupel inspect` prints.
import type { BitFields } from "../formats/fields.ts";
import type { Inspection, Reading } from "../inspect/inspection.ts";

/** Turns each batch into lines, with a header before the first. */
export type Printer = (results: readonly Inspection[]) => string[];

export const jsonPrinter: Printer = (results) => results.map((result) => JSON.stringify(result));

/**
 * A row for each reading. `named` is the layout that was named, as `--layout` takes it. No other cell can need quotes:
 * it holds only letters, digits, spaces and "_+-:.=".
 */
export function csvPrinter(named = ""): Printer {
  const header = ["id,kind,layout,time,node,sequence,fields,notes"];
  const namedCell = named.includes(",") ? `"${named}"` : named;
  const rowsOf = (result: Inspection) => {
    if (result.readings === undefined) return csvRow(result, result.kind === "snowflake" ? namedCell : "", result);
    if (result.readings.length === 0) return csvRow(result, "", {});
    return result.readings.map((reading) => csvRow(result, reading.layout, reading));
  };
  return (results) => [...header.splice(0), ...results.flatMap(rowsOf)];
}

function csvRow({ id, kind, notes = [] }: Inspection, layout: string, reading: Partial<Reading>): string {
  const { time, node, sequence, fields = {} } = reading;
  // A NanoID may start with a hyphen, which a spreadsheet takes for the start of a formula.
  const idCell = id.startsWith("-") ? `'${id}` : id;
  const codes = notes.map(({ code }) => code).join(" ");
  return [idCell, kind, layout, time, node, sequence, showFields(fields), codes].join();
}

/** A row that is only text is a note. */
type TableRow = { id: string; kind: string; time: string; fields: string } | string;

const GAP = 2;

/** Columns are as wide as the widest cell so far, since the rows to come are not known. */
export function tablePrinter(): Printer {
  const header: TableRow[] = [{ id: "ID", kind: "KIND", time: "TIME", fields: "FIELDS" }];
  let [idWidth, kindWidth, timeWidth] = [0, 0, 0];
  return (results) => {
    const rows = header.splice(0);
    for (const result of results) {
      rows.push(...tableRows(result));
      for (const { message } of result.notes ?? []) rows.push(`  Note: ${message}`);
    }
    for (const row of rows) {
      if (typeof row === "string") continue;
      idWidth = Math.max(idWidth, row.id.length + GAP);
      kindWidth = Math.max(kindWidth, row.kind.length + GAP);
      timeWidth = Math.max(timeWidth, row.time.length + GAP);
    }
    return rows.map((row) => {
      if (typeof row === "string") return row;
      return row.id.padEnd(idWidth) + row.kind.padEnd(kindWidth) + row.time.padEnd(timeWidth) + row.fields;
    });
  };
}

function tableRows(result: Inspection): TableRow[] {
  const { id, kind, readings } = result;
  if (readings === undefined) {
    const label = result.kind === "uuid" && result.version ? `uuid v${result.version}` : kind;
    return [{ id, kind: label, time: result.time ?? "-", fields: kind === "nanoid" ? "-" : showFields(result.fields) }];
  }
  if (readings.length === 0) return [{ id, kind, time: "-", fields: "no preset gives it a plausible time" }];
  return readings.map(({ layout, time, fields }, n) => ({
    id: n === 0 ? id : "",
    kind: (n === 0 ? "snowflake: " : "        or ") + layout,
    time,
    fields: showFields(fields),
  }));
}

/** Fields that say again what the kind and the time say. */
const REDUNDANT = new Set(["time", "time_low", "time_mid", "time_high", "unix_ts_ms", "ver", "var"]);

function showFields(fields: BitFields["fields"]): string {
  const names = Object.keys(fields).filter((name) => !REDUNDANT.has(name));
  return names.map((name) => `${name}=${fields[name]}`).join(" ");
}
