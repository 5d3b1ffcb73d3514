// Finding a column by its name, however a person or a tool has spelt it.
import { show } from "../../core/show.ts";
import { spellingsOf, textOf } from "./encoding.ts";
import { badFile } from "./rows.ts";

const MAX_NAMES_SHOWN = 20;

/** `Created At`, `createdAt` and `created_at` are one name. */
function loosely(name: string): string {
  return name
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[\s_-]/g, "");
}

/** The places of the names that are exactly `column`; failing those, of the ones that are so loosely. */
export function placesOf(names: readonly string[], column: string): number[] {
  const where = (fits: (name: string) => boolean) =>
    names.flatMap((name, target) => (spellingsOf(name).some(fits) ? target : []));
  const exact = where((name) => name === column);
  return exact.length > 0 ? exact : where((name) => loosely(name) === loosely(column));
}

/** @throws `INVALID_FILE` unless exactly one name fits. */
export function findColumn(names: readonly string[], column: string): number {
  const places = placesOf(names, column);
  if (places.length === 1) return places[0] as number;
  if (places.length === 0) throw badFile(`There is no column ${show(column)} among ${showNames(names)}.`);
  const alike = showNames(names.filter((_, target) => places.includes(target)));
  throw badFile(`More than one column fits ${show(column)}: ${alike}. Spell out the one to use, or rename the others.`);
}

/** Databases fold the letter case of a column's name, so `ID` would clash with `id`. */
export function checkAbsent(names: readonly string[], added: string | undefined): void {
  const clash = added && names.find((name) => name.trim().toLowerCase() === added.toLowerCase());
  if (clash) throw badFile(`There already is a column ${show(clash)}. Name the new one with --id-column.`);
}

export function showNames(names: readonly string[]): string {
  const shown = names.slice(0, MAX_NAMES_SHOWN).map((name) => show(textOf(name)));
  return [...shown, ...(names.length > shown.length ? ["…"] : [])].join(", ") || "none";
}
