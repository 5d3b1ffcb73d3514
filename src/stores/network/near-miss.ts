/** The known name that `name` is a slip of: the same but for case, "_", "-" and one letter added, lost, changed or swapped. */
export function nearMiss(name: string, known: readonly string[]): string | undefined {
  const loosely = (text: string) => text.toLowerCase().replace(/[_-]/g, "");
  const typed = loosely(name);
  return known.find((one) => loosely(one) === typed) ?? known.find((one) => isOneSlipApart(typed, loosely(one)));
}

function isOneSlipApart(a: string, b: string): boolean {
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  const restsAgree = (skipA: number, skipB: number) => a.slice(at + skipA) === b.slice(at + skipB);
  const swapped = a[at] === b[at + 1] && a[at + 1] === b[at];
  return restsAgree(1, 0) || restsAgree(0, 1) || restsAgree(1, 1) || (swapped && restsAgree(2, 2));
}
