/** Why a cell gives no time. The message continues a sentence that starts with the cell. */
export class BadTime extends Error {}

export function unknownForm(): BadTime {
  return new BadTime("is not a time in a known form. Describe its form with --time-pattern, as in docs/inspect.md.");
}

export function noSuchTime(): BadTime {
  return new BadTime("is a time that does not exist.");
}
