// Finding a column by its name, however a person or a tool has spelt it.
import { invalid } from "../../core/check.ts";
import { show } from "../../core/show.ts";
import { badFile } from "./rows.ts";

const MAX_NAMES_SHOWN = 20;
/** Latin letters, some with accents. In other scripts too little of a name is ASCII to tell it from the rest. */
const ACCENTED = /^(?=.*[A-Za-z])(?=.*\P{ASCII})[\p{ASCII}\p{Script=Latin}]+$/u;

/** `Created At`, `createdAt` and `created_at` are one name. */
function loosely(name: string): string {
  return name
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[\s_-]/g, "");
}

/** `Créé le` and that name in a legacy encoding, whose accented letters are unreadable, have one outline. */
function outline(name: string): string {
  return loosely(name.normalize().replace(/\P{ASCII}+/gu, "\ufffd"));
}

/** The places of the names that are exactly `column`; failing those, loosely so; failing those, so in outline. */
export function placesOf(names: readonly string[], column: string): number[] {
  const where = (form: (name: string) => string) => {
    const wanted = form(column);
    return names.flatMap((name, place) => (form(name) === wanted ? place : []));
  };
  const exact = where(String);
  const fitting = exact.length > 0 ? exact : where(loosely);
  if (fitting.length > 0 || !ACCENTED.test(column.normalize())) return fitting;
  return where(outline).filter((place) => names[place]?.includes("\ufffd"));
}

/** @throws `INVALID_FILE` unless exactly one name fits. */
export function findColumn(names: readonly string[], column: string): number {
  const places = placesOf(names, column);
  if (places.length === 1) return places[0] as number;
  if (places.length === 0) throw noColumn(names, column);
  const alike = showNames(names.filter((_, target) => places.includes(target)));
  throw badFile(`More than one column fits ${show(column)}: ${alike}. Spell out the one to use, or rename the others.`);
}

/** With no header, a column goes by its number, from 1. */
export function findNumbered(cells: readonly string[], column: string): number {
  if (!/^[1-9]\d*$/.test(column)) throw invalid("--column", column, "a column's number, from 1, with --no-header");
  if (Number(column) <= cells.length) return Number(column) - 1;
  throw badFile(
    `There is no column ${column} in the first row: ${showNames(cells)}. If that is wrong, see --separator.`,
  );
}

export function noColumn(names: readonly string[], column: string): Error {
  return badFile(`There is no column ${show(column)} among ${showNames(names)}.`);
}

/** Databases fold the letter case of a column's name, so `ID` would clash with `id`. */
export function checkAbsent(names: readonly string[], added: string | undefined): void {
  const clash = added && names.find((name) => name.trim().toLowerCase() === added.toLowerCase());
  if (clash) throw badFile(`There already is a column ${show(clash)}. Name the new one with --id-column.`);
}

export function showNames(names: readonly string[]): string {
  const shown = names.slice(0, MAX_NAMES_SHOWN).map(show);
  return [...shown, ...(names.length > shown.length ? ["…"] : [])].join(", ") || "none";
}
