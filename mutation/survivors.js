// Names mutants by their code, and reads the list of those that may survive.

/**
 * Each mutant of a file, with its `name`: its line of source, with the change marked as `«before → after»`. A name
 * outlasts moves and edits of other lines. Mutants that would share one are numbered from the second on.
 */
export function nameMutants(source, mutants) {
  const lines = source.split("\n");
  const seen = new Map();
  const inOrder = mutants.toSorted((a, b) => a.location.start.line - b.location.start.line);
  return inOrder.map((mutant) => {
    const { start, end } = mutant.location;
    const text = lines.slice(start.line - 1, end.line).join("\n");
    const [from, to] = [start.column - 1, text.lastIndexOf("\n") + end.column];
    const marked = `${text.slice(0, from)}«${text.slice(from, to)} → ${mutant.replacement}»${text.slice(to)}`;
    const name = marked.replace(/\s+/g, " ").trim();
    seen.set(name, (seen.get(name) ?? 0) + 1);
    return { ...mutant, name: seen.get(name) === 1 ? name : `${name} (${seen.get(name)})` };
  });
}

/** The entries of the list, each a `file` and a `name`. @throws if one has no reason above it. */
export function parseAccepted(text) {
  const entries = [];
  let file;
  let hasReason = false;
  for (const [index, line] of text.split("\n").entries()) {
    if (line.startsWith("#")) continue;
    if (line.trim() === "") hasReason = false;
    else if (!line.startsWith(" ")) [file, hasReason] = [line.trim(), false];
    else if (!line.startsWith("    ")) hasReason = true;
    else if (file !== undefined && hasReason) entries.push({ file, name: line.trim() });
    else throw new Error(`Line ${index + 1} of accepted.txt needs a file and a reason above it.`);
  }
  return entries;
}
