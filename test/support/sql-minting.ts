// What the tests of `graupel sql --minting` share.
import pg from "pg";
import { expect, onTestFinished } from "vitest";
import { site } from "./site.ts";

export const HOUR_MS = 3_600_000;

/** A connection that ends with the test. `mint` resolves to IDs in the order in which they were minted. */
export async function session(url) {
  const client = new pg.Client(url).on("error", () => {});
  await client.connect();
  onTestFinished(() => client.end());
  const column = async (text) => [await client.query({ text, rowMode: "array" })].flat().at(-1).rows.flat();
  const mint = async (count) =>
    (await column(`SELECT graupel_next_id() FROM generate_series(1, ${count})`)).map(BigInt);
  return { column, mint, next: async () => (await mint(1))[0] };
}

/** A namespace in a file store. `sql(flags)` resolves to what `graupel sql --minting` prints for it. */
export async function namespace(initFlags = "") {
  const place = await site();
  await place.cli(`init ${initFlags}`.trim());
  async function sql(flags = "") {
    const { status, stdout, stderr } = await place.cli(`sql --minting ${flags}`.trim());
    expect(status, stderr).toBe(0);
    return stdout;
  }
  return { ...place, sql };
}
