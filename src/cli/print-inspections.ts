// The forms in which `graupel inspect` prints. A cell holds an ID's canonical spelling or text of our own, and never the
// input's text, so none can start a formula or hold a quote.
import type { BitFields } from "../formats/fields.ts";
import type { Inspection, PresetReading } from "../inspect/inspection.ts";

/** Turns each batch into text, with a header before the first. */
export type Printer = (results: readonly Inspection[]) => string;

export function jsonPrinter(): Printer {
  return (results) => results.map((result) => `${JSON.stringify(result)}\n`).join("");
}

/** A row for each reading. `layout` is the one that was named, as `--layout` takes it. */
export function csvPrinter(layout = ""): Printer {
  const layoutCell = layout.includes(",") ? `"${layout}"` : layout;
  let header = "id,kind,layout,time,node,sequence,fields,notes\n";
  return (results) => {
    let text = header;
    header = "";
    for (const result of results) {
      const start = `${result.id},${result.kind},`;
      const end = `,${result.notes?.map(({ code }) => code).join(" ") ?? ""}\n`;
      if (result.kind !== "snowflake") text += `${start},${result.time ?? ""},,,${showFields(result)}${end}`;
      else if (result.readings === undefined) text += `${start}${layoutCell},${readingCells(result)}${end}`;
      else if (result.readings.length === 0) text += `${start},,,,${end}`;
      else for (const reading of result.readings) text += `${start}${reading.layout},${readingCells(reading)}${end}`;
    }
    return text;
  };
}

function readingCells(reading: Omit<PresetReading, "layout">): string {
  return `${reading.time},${reading.node},${reading.sequence},${showFields(reading)}`;
}

/** A note is a line of its own, below its ID. */
type TableRow = readonly [id: string, kind: string, time: string, fields: string] | string;

/** Columns are as wide as the widest cell so far, since the rows to come are not known. */
export function tablePrinter(): Printer {
  let header: TableRow[] = [["ID", "KIND", "TIME", "FIELDS"]];
  let [idWidth, kindWidth, timeWidth] = [0, 0, 0];
  return (results) => {
    const rows = header;
    header = [];
    for (const result of results) addRows(rows, result);
    for (const row of rows) {
      if (typeof row === "string") continue;
      idWidth = Math.max(idWidth, row[0].length);
      kindWidth = Math.max(kindWidth, row[1].length);
      timeWidth = Math.max(timeWidth, row[2].length);
    }
    let text = "";
    for (const row of rows) {
      if (typeof row === "string") text += `  Note: ${row}\n`;
      else text += `${row[0].padEnd(idWidth)}  ${row[1].padEnd(kindWidth)}  ${row[2].padEnd(timeWidth)}  ${row[3]}\n`;
    }
    return text;
  };
}

function addRows(rows: TableRow[], result: Inspection): void {
  const { id, kind, readings, notes = [] } = result;
  if (readings === undefined) {
    const version = result.kind === "uuid" && result.version ? ` v${result.version}` : "";
    rows.push([id, kind + version, result.time ?? "-", showFields(result) || "-"]);
  } else if (readings.length === 0) {
    rows.push([id, kind, "-", "no preset gives it a plausible time"]);
  } else {
    for (const reading of readings) {
      const [idCell, lead] = reading === readings[0] ? [id, "snowflake:"] : ["", "        or"];
      rows.push([idCell, `${lead} ${reading.layout}`, reading.time, showFields(reading)]);
    }
  }
  for (const { message } of notes) rows.push(message);
}

/** Fields that say again what the kind and the time say. */
const REDUNDANT = new Set(["time", "time_low", "time_mid", "time_high", "unix_ts_ms", "ver", "var"]);

function showFields({ fields }: BitFields): string {
  let text = "";
  for (const name in fields) if (!REDUNDANT.has(name)) text += `${text && " "}${name}=${fields[name]}`;
  return text;
}
