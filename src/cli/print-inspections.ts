// The forms in which `graupel inspect` prints. Outside its notes, an inspection holds only whole numbers and text of
// ASCII letters, digits and "_+-:.", so nothing there needs an escape, in JSON or in CSV.
import type { BitFields } from "../formats/fields.ts";
import type { Inspection, Reading } from "../inspect/inspection.ts";
import { AsciiBuffer } from "./ascii-buffer.ts";

/** Turns each batch into bytes, with a header before the first. */
export type Printer = (results: readonly Inspection[]) => Uint8Array;

const [COMMA, COLON, OPEN_BRACE, CLOSE_BRACE] = [44, 58, 123, 125];

/** What `JSON.stringify` gives, on a line for each result. That function alone would take most of the command's time. */
export function jsonPrinter(): Printer {
  const out = new AsciiBuffer();
  return (results) => {
    for (const result of results) {
      if (result.notes === undefined) addJson(out, result);
      else out.bytes(Buffer.from(JSON.stringify(result)));
      out.text("\n");
    }
    return out.take();
  };
}

/** Assumes that no object is empty. A NanoID has empty ones, but it also has a note. */
function addJson(out: AsciiBuffer, object: object): void {
  let lead = OPEN_BRACE;
  for (const key in object) {
    const value: unknown = object[key as keyof object];
    out.quoted(lead, key);
    lead = COMMA;
    if (typeof value === "string") out.quoted(COLON, value);
    else if (typeof value === "number") out.byte(COLON).integer(value);
    else if (key === "widths") out.byte(COLON).bytes(jsonOfWidths(value as object));
    else if (Array.isArray(value)) addJsonArray(out.byte(COLON), value);
    else addJson(out.byte(COLON), value as object);
  }
  out.byte(CLOSE_BRACE);
}

/** All IDs of one format or layout share one frozen object of widths. */
const widthsAsJson = new WeakMap<object, Uint8Array>();

function jsonOfWidths(widths: object): Uint8Array {
  const known = widthsAsJson.get(widths);
  if (known !== undefined) return known;
  const json = Buffer.from(JSON.stringify(widths));
  widthsAsJson.set(widths, json);
  return json;
}

function addJsonArray(out: AsciiBuffer, objects: readonly object[]): void {
  out.text("[");
  for (const object of objects) {
    if (object !== objects[0]) out.byte(COMMA);
    addJson(out, object);
  }
  out.text("]");
}

/** A row for each reading. `named` is the layout that was named, as `--layout` takes it. */
export function csvPrinter(named = ""): Printer {
  const out = new AsciiBuffer().text("id,kind,layout,time,node,sequence,fields,notes\n");
  const namedCell = named.includes(",") ? `"${named}"` : named;

  function addRow({ id, kind, notes }: Inspection, layout: string, reading: Partial<Reading>): void {
    const { time = "", node, sequence, fields } = reading;
    // A NanoID may start with a hyphen, which a spreadsheet takes for the start of a formula.
    if (id.startsWith("-")) out.text("'");
    out.text(id).byte(COMMA).text(kind).byte(COMMA).text(layout).byte(COMMA).text(time).byte(COMMA);
    if (node === undefined || sequence === undefined) out.text(",,");
    else out.integer(node).byte(COMMA).integer(sequence).byte(COMMA);
    if (fields !== undefined) addFields(out, fields);
    out.text(notes === undefined ? ",\n" : `,${notes.map(({ code }) => code).join(" ")}\n`);
  }

  return (results) => {
    for (const result of results) {
      if (result.readings === undefined) addRow(result, result.kind === "snowflake" ? namedCell : "", result);
      else if (result.readings.length === 0) addRow(result, "", {});
      else for (const reading of result.readings) addRow(result, reading.layout, reading);
    }
    return out.take();
  };
}

/** `last` is the fields, or text in their place. A row that is only text is a note. */
type TableRow = { id: string; kind: string; time: string; last: BitFields["fields"] | string } | string;

const GAP = 2;

/** Columns are as wide as the widest cell so far, since the rows to come are not known. */
export function tablePrinter(): Printer {
  const out = new AsciiBuffer();
  let rows: TableRow[] = [{ id: "ID", kind: "KIND", time: "TIME", last: "FIELDS" }];
  let [idWidth, kindWidth, timeWidth] = [0, 0, 0];
  return (results) => {
    for (const result of results) addTableRows(rows, result);
    for (const row of rows) {
      if (typeof row === "string") continue;
      idWidth = Math.max(idWidth, row.id.length + GAP);
      kindWidth = Math.max(kindWidth, row.kind.length + GAP);
      timeWidth = Math.max(timeWidth, row.time.length + GAP);
    }
    for (const row of rows) {
      if (typeof row === "string") {
        out.bytes(Buffer.from(`  Note: ${row}\n`));
        continue;
      }
      out.text(row.id, idWidth).text(row.kind, kindWidth).text(row.time, timeWidth);
      if (typeof row.last === "string") out.text(row.last);
      else addFields(out, row.last);
      out.text("\n");
    }
    rows = [];
    return out.take();
  };
}

function addTableRows(rows: TableRow[], result: Inspection): void {
  const { id, kind, readings, notes } = result;
  if (readings === undefined) {
    const label = result.kind === "uuid" && result.version ? `uuid v${result.version}` : kind;
    rows.push({ id, kind: label, time: result.time ?? "-", last: kind === "nanoid" ? "-" : result.fields });
  } else if (readings.length === 0) {
    rows.push({ id, kind, time: "-", last: "no preset gives it a plausible time" });
  } else {
    let first = true;
    for (const { layout, time, fields } of readings) {
      rows.push({ id: first ? id : "", kind: (first ? "snowflake: " : "        or ") + layout, time, last: fields });
      first = false;
    }
  }
  if (notes !== undefined) rows.push(...notes.map(({ message }) => message));
}

/** Fields that say again what the kind and the time say. */
const REDUNDANT = new Set(["time", "time_low", "time_mid", "time_high", "unix_ts_ms", "ver", "var"]);

function addFields(out: AsciiBuffer, fields: BitFields["fields"]): void {
  let gap = "";
  for (const name in fields) {
    if (REDUNDANT.has(name)) continue;
    const value = fields[name] as number | string;
    out.text(gap).text(name).text("=");
    if (typeof value === "number") out.integer(value);
    else out.text(value);
    gap = " ";
  }
}
