// The forms in which `graupel inspect` prints. They hold an ID's canonical spelling and never the input's own text,
// so no cell can start a formula.
import { stringify } from "csv-stringify/sync";
import type { BitFields } from "../../formats/fields.ts";
import type { Inspection, PresetReading } from "../../inspect/inspection.ts";

/** Turns each batch into text, with a header before the first. */
export type Printer = (results: readonly Inspection[]) => string;

export function jsonPrinter(): Printer {
  return (results) => results.map((result) => `${JSON.stringify(result)}\n`).join("");
}

/** A row for each reading. */
export function csvPrinter(): Printer {
  const columns = ["id", "kind", "layout", "time", "node", "sequence", "fields"];
  let header = true;
  return (results) => {
    const rows = results.flatMap((result): object[] => {
      if (result.readings?.length === 0) return [result];
      return (result.readings ?? [result]).map((reading) => ({ ...result, ...reading, fields: showFields(reading) }));
    });
    const text = stringify(rows, { columns, header });
    header = false;
    return text;
  };
}

/** Columns are as wide as the widest cell so far, since the rows to come are not known. */
export function tablePrinter(): Printer {
  let header = [["ID", "KIND", "TIME", "FIELDS"]];
  const widths = [0, 0, 0];
  return (results) => {
    const rows = [...header, ...results.flatMap(tableRows)];
    header = [];
    for (const row of rows) {
      for (const [column, width] of widths.entries()) widths[column] = Math.max(width, row[column]?.length ?? 0);
    }
    const pad = (cell: string, column: number) => cell.padEnd(widths[column] ?? 0);
    return rows.map((row) => `${row.map(pad).join("  ").trimEnd()}\n`).join("");
  };
}

function tableRows(result: Inspection): string[][] {
  const { id, kind, readings } = result;
  if (readings === undefined) {
    const version = result.kind === "uuid" && result.version ? ` v${result.version}` : "";
    return [[id, kind + version, result.time ?? "-", showFields(result)]];
  }
  if (readings.length === 0) return [[id, kind, "-", "no preset gives it a plausible time"]];
  const row = (reading: PresetReading, n: number) => [
    n === 0 ? id : "",
    `${n === 0 ? `${kind}:` : "or".padStart(kind.length + 1)} ${reading.layout}`,
    reading.time,
    showFields(reading),
  ];
  return readings.map(row);
}

/** Fields that say again what the kind and the time say. */
const REDUNDANT = /^(?:time|time_low|time_mid|time_high|unix_ts_ms|ver|var)$/;

function showFields(bits: BitFields | Inspection): string {
  const fields = "fields" in bits ? Object.entries(bits.fields) : [];
  return fields.flatMap(([name, value]) => (REDUNDANT.test(name) ? [] : `${name}=${value}`)).join(" ");
}
