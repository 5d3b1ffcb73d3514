// The cells of a CSV row, under one separator.
import { parse } from "csv-parse/sync";
import { dsvFormat } from "d3-dsv";

export interface Dialect {
  /** Whether the text ends outside quotes. */
  isWhole(raw: string): boolean;
  /** Whether each quoted cell ends at its closing quote, unlike `"Hi" she said`. */
  isStrict(raw: string): boolean;
  isBlank(raw: string): boolean;
  cellsOf(raw: string): string[];
}

/** A separator such as `", "` may also come without its space. */
export function dialectOf(separator: string): Dialect {
  const bare = separator.charAt(0);
  const between = separator === bare ? `[${bare}]` : `[${bare}](?: |(?! ))`;
  const rowTest = (afterQuote: string) => {
    const cell = `(?:"[^"]*(?:""[^"]*)*"${afterQuote}|[^"${bare}][^${bare}]*|)`;
    const row = new RegExp(`^${cell}(?:${between}${cell})*$`);
    return (raw: string) => !raw.includes('"') || row.test(raw);
  };
  const [isWhole, isStrict] = [rowTest(`(?!")[^${bare}]*`), rowTest("")];
  const filled = new RegExp(`[^"${bare}\\s]`);
  const { parseRows } = dsvFormat(bare);
  const lenient = { delimiter: [separator, bare], relax_quotes: true };
  // d3-dsv is far quicker than csv-parse, but knows only strict rows and a separator of one character.
  const cellsOf = (raw: string) => {
    if (!raw.includes('"')) return raw.split(separator === bare ? bare : new RegExp(between));
    return (separator === bare && isStrict(raw) ? parseRows(raw) : parse(raw, lenient))[0] as string[];
  };
  return { isWhole, isStrict, cellsOf, isBlank: (raw) => !filled.test(raw) && cellsOf(raw).every(isBlank) };
}

export function isBlank(cell: string): boolean {
  return cell.trim() === "";
}
