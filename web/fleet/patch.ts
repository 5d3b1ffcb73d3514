// Brings elements up to date in place, which keeps the reader's selection and scroll position. Redrawing loses both.

interface Edit {
  /** What it removes or rewrites. */
  readonly loses?: Node;
  readonly apply: () => void;
}

/**
 * Makes the children of each `shown` like those of its `fresh`, which it takes apart. Siblings are matched by tag, by
 * `data-key` if they have one, and then in order. Listeners are not carried over.
 * Returns false, and changes nothing, if it `keepsSelection` and would disturb text that is selected.
 */
export function patch(keepsSelection: boolean, ...pairs: readonly [shown: Element, fresh: Element][]): boolean {
  const edits = pairs.flatMap(([shown, fresh]) => [...childEdits(shown, fresh)]);
  const selection = getSelection();
  const range = keepsSelection && selection?.type === "Range" ? selection.getRangeAt(0) : undefined;
  if (edits.some(({ loses }) => loses && range?.intersectsNode(loses))) return false;
  for (const { apply } of edits) apply();
  return true;
}

function* childEdits(shown: Node, fresh: Node): Generator<Edit> {
  const wanted = byKey(fresh);
  const kept = byKey(shown);
  for (const [key, child] of kept) if (!wanted.has(key)) yield { loses: child, apply: () => child.remove() };

  let previous: ChildNode | undefined;
  for (const [key, child] of wanted) {
    const [old, after] = [kept.get(key), previous];
    const placed = old ?? child;
    yield {
      apply() {
        const next = after === undefined ? shown.firstChild : after.nextSibling;
        if (next !== placed) shown.insertBefore(placed, next);
      },
    };
    if (old !== undefined && !old.isEqualNode(child)) yield* ownEdits(old, child);
    previous = placed;
  }
}

function* ownEdits(shown: Node, fresh: Node): Generator<Edit> {
  if (shown instanceof HTMLElement && fresh instanceof HTMLElement) {
    yield { apply: () => copyAttributes(shown, fresh) };
    yield* childEdits(shown, fresh);
  } else {
    yield { loses: shown, apply: () => Object.assign(shown, { nodeValue: fresh.nodeValue }) };
  }
}

function copyAttributes(shown: HTMLElement, fresh: HTMLElement): void {
  for (const name of shown.getAttributeNames()) if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    // The page's policy refuses a style that is set as an attribute.
    if (name === "style") shown.style.cssText = value;
    else shown.setAttribute(name, value);
  }
}

function byKey({ childNodes }: Node): Map<string, ChildNode> {
  const seen = new Map<string, number>();
  const entries = [...childNodes].map((child) => {
    const kind = `${child.nodeName} ${child instanceof HTMLElement ? child.dataset.key : ""}`;
    const nth = seen.get(kind) ?? 0;
    seen.set(kind, nth + 1);
    return [`${kind} ${nth}`, child] as const;
  });
  return new Map(entries);
}

/** Names an element for `patch`, so that it is told from its siblings when they come and go. */
export function keyed(key: string, element: HTMLElement): HTMLElement {
  element.dataset.key = key;
  return element;
}
