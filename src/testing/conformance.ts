import { GraupelError } from "../core/errors.ts";
import { systemRuntime } from "../core/runtime.ts";
import { MAX_VALUE_LENGTH, type Store, type SwapGuard, type SwapOptions } from "../stores/contract.ts";
import { MAX_ROOTS } from "../stores/roots.ts";

/** One promise of the store contract. `run` rejects if the store breaks it. */
export interface ConformanceCase {
  readonly name: string;
  run(): Promise<void>;
}

type Open = () => Store | Promise<Store>;

interface CaseContext {
  /** Two clients of the same data. */
  readonly store: Store;
  readonly other: Store;
  /** A first segment that no key has yet. */
  readonly root: string;
}

const WRITERS = 16;
const OTHER_TERM = "no-such-term";
const TERM_TEXT = /^[\w.:/-]{1,200}$/;
const TERM_PARTS = ["identity", "start"] as const;

const CASES: Record<string, (context: CaseContext) => Promise<void>> = {
  async "an absent key has no value and matches no expectation"({ store, root }) {
    expectEqual(await store.get(`${root}/a`), undefined, "get");
    expectEqual(await store.list(`${root}/`), [], "list");
    expectEqual(await store.swap(`${root}/a`, "", "x"), false, "swap from an empty value");
    expectEqual(await store.get(`${root}/a`), undefined, "get after a refused swap");
  },

  async "a swap wins only from the value that the key holds"({ store, other, root }) {
    const key = `${root}/a`;
    expectEqual(await store.swap(key, undefined, "one"), true, "create");
    expectEqual(await other.swap(key, undefined, "two"), false, "second create");
    expectEqual(await other.swap(key, "two", "three"), false, "swap from another value");
    expectEqual(await other.swap(key, "one", "two"), true, "swap from the value held");
    expectEqual(await store.swap(key, "one", "three"), false, "swap from a past value");
    expectEqual(await store.swap(key, "two", "two"), true, "swap to the same value");
    expectEqual(await store.get(key), "two", "get");
  },

  async "values compare byte for byte"({ store, root }) {
    await store.swap(`${root}/a`, undefined, "abc");
    for (const near of ["ABC", "ábc", "abc ", " abc", "ab", ""]) {
      expectEqual(await store.swap(`${root}/a`, near, "x"), false, `swap from "${near}"`);
    }
  },

  async "any text comes back as it was written"({ store, root }) {
    const texts = [
      "",
      `'"\\; -- %_* $1 ?`,
      "\ufeffsnow ❄️ 雪 🌨\r\n",
      "9223372036854775807",
      "雪".repeat(MAX_VALUE_LENGTH),
    ];
    let held: string | undefined;
    for (const text of texts) {
      expectEqual(await store.swap(`${root}/a`, held, text), true, "swap");
      expectEqual(await store.get(`${root}/a`), text, "get");
      held = text;
    }
  },

  async "keys that differ in case, or of which one starts the other, stay apart"({ store, root }) {
    const long = Array(4).fill("K".repeat(110)).join("/");
    const keys = ["orders/1", "Orders/1", "orders", "orders/1/2", "orders.", long].map((key) => `${root}/${key}`);
    for (const key of keys) expectEqual(await store.swap(key, undefined, key), true, `create ${key}`);
    for (const key of keys) expectEqual(await store.get(key), key, "get");
  },

  async "a prefix is plain text, and lists keys at any depth"({ store, root }) {
    for (const key of ["a_b/1", "a_b/2/3", "axb/1", "A_B/1", "a_bc/1", "a.b/1"]) {
      await store.swap(`${root}/${key}`, undefined, key);
    }
    const values = async (prefix: string) => (await store.list(`${root}/${prefix}`)).map(({ value }) => value).sort();
    expectEqual(await values("a_b/"), ["a_b/1", "a_b/2/3"], "list");
    expectEqual(await values("a_b"), ["a_b/1", "a_b/2/3", "a_bc/1"], "list of part of a segment");
    expectEqual(await store.list(`${root}/a.b/`), [{ key: `${root}/a.b/1`, value: "a.b/1" }], "list");
    expectEqual(await store.get(`${root}/a_b`), undefined, "get of a prefix");
    expectEqual(await store.swap(`${root}/a_b`, undefined, "x"), true, "create at a prefix");
  },

  async "a list is whole, past any page size"({ store, root }) {
    for (let page = 0; page < 22; page++) {
      await Promise.all(Array.from({ length: 50 }, (_, n) => store.swap(`${root}/${page}-${n}`, undefined, "x")));
    }
    expectEqual(new Set((await store.list(`${root}/`)).map(({ key }) => key)).size, 1100, "keys listed");
  },

  async "of racing swaps exactly one wins, and every client reads it"({ store, other, root }) {
    await expectOneWinner(store, other, `${root}/a`);
  },

  async "a malformed key or an oversized value is refused"({ store, root }) {
    for (const key of [
      "",
      "../a",
      `${root}/..`,
      `${root}//a`,
      `${root}/a'`,
      `${root}/%`,
      `${root}/${"a".repeat(121)}`,
    ]) {
      await expectRefusal(store.swap(key, undefined, "x"), "INVALID_ARGUMENT");
    }
    await expectRefusal(store.list(`${root}/*`), "INVALID_ARGUMENT");
    await expectRefusal(store.swap(`${root}/a`, undefined, "x".repeat(MAX_VALUE_LENGTH + 1)), "INVALID_ARGUMENT");
  },

  async "a call that is already aborted does nothing"({ store, root }) {
    const signal = AbortSignal.abort();
    await expectRefusal(store.get(`${root}/a`, { signal }), "ABORTED");
    await expectRefusal(store.list(`${root}/`, { signal }), "ABORTED");
    await expectRefusal(store.swap(`${root}/a`, undefined, "x", { signal }), "ABORTED");
    expectEqual(await store.get(`${root}/a`), undefined, "get");
  },

  async "it tells the time, or answers on the spot"({ store, root }) {
    if (store.now) expectEqual(Math.abs((await store.now()) - Date.now()) < 10_000, true, "now() within 10 s of ours");
    if (!store.sync) return;
    expectEqual(store.sync.swap(`${root}/a`, undefined, "x"), true, "sync.swap");
    expectEqual([store.sync.get(`${root}/a`), await store.get(`${root}/a`)], ["x", "x"], "sync.get and get");
    expectEqual(store.sync.list(`${root}/`), await store.list(`${root}/`), "sync.list");
  },

  async "a store that has terms gives every client the same, and writes leave it alone"({ store, other, root }) {
    const term = await store.term?.(undefined);
    if (term === undefined) return;
    expectEqual(TERM_TEXT.test(term.id), true, "an id of 1 to 200 of A-Z, a-z, 0-9 and _.:/-");
    expectEqual(Math.abs(term.nowMs - Date.now()) < 10_000, true, "nowMs within 10 s of ours");
    await store.swap(`${root}/a`, undefined, "x");
    const later = await other.term?.(term.id);
    expectEqual(later?.id, term.id, "id");
    expectEqual(later?.continues, true, "continues, from the present term");
    expectEqual((await other.term?.(OTHER_TERM))?.continues, false, "continues, from an unknown term");
  },

  async "a store that has terms gives every client the same identity and start"({ store, other, root }) {
    // The first write may make the table, which they can depend on.
    await store.swap(`${root}/a`, undefined, "x");
    const term = await store.term?.(undefined);
    await store.swap(`${root}/b/c`, undefined, "x");
    await store.swap(`${root}-2`, undefined, "x");
    const later = await other.term?.(term?.id);
    for (const part of TERM_PARTS) {
      expectEqual(TERM_TEXT.test(term?.[part] ?? "none"), true, `${part} of 1 to 200 of A-Z, a-z, 0-9 and _.:/-`);
      expectEqual(later?.[part], term?.[part], part);
    }
  },

  async "a store that has terms acknowledges a swap only under its identity and start"({ store, root }) {
    await store.swap(`${root}/first`, undefined, "x");
    const term = await store.term?.(undefined);
    if (term === undefined || term.unguarded) return;
    const present = { term: term.id, identity: term.identity ?? "", start: term.start ?? "" };
    await expectGuarded(store, `${root}/a`, present, []);
    for (const part of TERM_PARTS) {
      for (const text of ["", OTHER_TERM]) {
        // A store ignores a part that it cannot read. A swap that it refuses for one may have landed.
        const [guard, wins] = [{ ...present, [part]: text }, term[part] === undefined];
        const what = `swap under ${JSON.stringify(guard)}`;
        expectEqual(await store.swap(`${root}/${part}-${text}`, undefined, "x", { guard }), wins, what);
        expectEqual(await store.swap(`${root}/first`, "x", "x", { guard }), wins, what);
      }
    }
  },

  async "a store that has terms swaps under the present one, and under no other"({ store, root }) {
    const { id: term, unguarded } = (await store.term?.(undefined)) ?? {};
    if (term === undefined || unguarded) return;
    // The end of an id may hold notes that are no part of the term, as on Redis.
    const others = [OTHER_TERM, `${term.startsWith("1") ? "2" : "1"}${term.slice(1)}`];
    await expectGuarded(
      store,
      `${root}/a`,
      { term },
      others.map((other) => ({ term: other })),
    );
  },

  async "a store that has terms swaps only while the guard's entry holds its value"({ store, other, root }) {
    const term = await termToGuard(store);
    if (term === undefined) return;
    const guard = (key: string, value: string) => ({ term, entry: { key: `${root}/${key}`, value } });
    await other.swap(`${root}/meta`, undefined, "old");
    await other.swap(`${root}/meta`, "old", "new");
    const refused = [guard("meta", "old"), guard("meta", "NEW"), guard("meta", "new "), guard("absent", "")];
    await expectGuarded(store, `${root}/a`, guard("meta", "new"), refused);
    expectEqual(await store.get(`${root}/meta`), "new", "get of the entry");
  },

  async "a store that has terms lets exactly one of racing guarded swaps win"({ store, other, root }) {
    const term = await termToGuard(store);
    if (term === undefined) return;
    const entry = { key: `${root}/meta`, value: "x" };
    const guard = { term, entry };
    await store.swap(entry.key, undefined, entry.value);
    await expectOneWinner(store, other, `${root}/a`, { guard });
  },

  async "a store that names its roots gives each first segment once"({ store, root }) {
    if (store.roots === undefined) return;
    const wanted = [root, `${root}-b`, `${root}.C`, `${root}0`];
    for (const key of [root, `${root}/a`, `${root}/b/c`, `${root}-b/a`, `${root}.C`, `${root}0/a`]) {
      await store.swap(key, undefined, "x");
    }
    const roots = await store.roots();
    expectEqual(roots.length <= MAX_ROOTS, true, `at most ${MAX_ROOTS} roots`);
    if (roots.length < MAX_ROOTS) expectEqual(roots.filter((one) => one.startsWith(root)).sort(), wanted, "roots");
  },

  async "closing twice is harmless, and later calls are refused"({ store, root }) {
    await store.swap(`${root}/a`, undefined, "x");
    await store.close();
    await store.close();
    await expectRefusal(store.get(`${root}/a`), "CLOSED");
  },
};

/**
 * The store contract as test cases, for any test runner: `for (const { name, run } of cases) test(name, run)`.
 *
 * Each case calls `open` twice, expects two clients of the same data, and closes them. Keys are never deleted,
 * so point it at a throwaway server. The cases about terms pass for a store that has no `term`, and those about
 * guards for one that is `unguarded`.
 */
export function storeConformance(open: Open): ConformanceCase[] {
  return Object.entries(CASES).map(([name, check]) => ({
    name,
    async run() {
      const [store, other] = [await open(), await open()];
      try {
        await check({ store, other, root: `conformance-${systemRuntime.nonce()}` });
      } finally {
        await Promise.all([store.close(), other.close()]);
      }
    },
  }));
}

/** `undefined` for a store that is given no guard. One that cannot read its term still heeds the entry. */
async function termToGuard(store: Store): Promise<string | undefined> {
  if (store.term === undefined) return undefined;
  const term = await store.term(undefined);
  return term?.unguarded ? undefined : (term?.id ?? OTHER_TERM);
}

async function expectOneWinner(store: Store, other: Store, key: string, options?: SwapOptions): Promise<void> {
  let held: string | undefined;
  for (let round = 0; round < 10; round++) {
    const values = Array.from({ length: WRITERS }, (_, writer) => `${round}.${writer}`);
    const wins = await Promise.all(values.map((value, n) => (n % 2 ? store : other).swap(key, held, value, options)));
    expectEqual(wins.filter(Boolean).length, 1, "winners");
    held = values[wins.indexOf(true)];
    expectEqual([await store.get(key), await other.get(key)], [held, held], "get");
  }
}

/** A create, an update and a swap to the same value each fail under the refused guards, and then pass. */
async function expectGuarded(store: Store, key: string, passing: SwapGuard, refused: SwapGuard[]): Promise<void> {
  let held: string | undefined;
  for (const next of ["one", "two", "two"]) {
    for (const guard of refused) {
      expectEqual(await store.swap(key, held, next, { guard }), false, `swap under ${JSON.stringify(guard)}`);
      expectEqual(await store.get(key), held, "get after a refused swap");
    }
    expectEqual(await store.swap(key, "other", next, { guard: passing }), false, "guarded swap from another value");
    expectEqual(await store.swap(key, held, next, { guard: passing }), true, "guarded swap");
    expectEqual(await store.get(key), next, "get");
    held = next;
  }
  expectEqual(await store.swap(key, undefined, "three", { guard: passing }), false, "second guarded create");
}

function expectEqual(actual: unknown, expected: unknown, what: string): void {
  const [got, wanted] = [JSON.stringify(actual), JSON.stringify(expected)];
  if (got !== wanted) throw new Error(`${what} gave ${got?.slice(0, 200)}, not ${wanted?.slice(0, 200)}`);
}

async function expectRefusal(call: Promise<unknown>, code: string): Promise<void> {
  const outcome = await call.then(
    () => "success",
    (error: unknown) => (error instanceof GraupelError ? error.code : String(error)),
  );
  expectEqual(outcome, code, "a call that must be refused");
}
