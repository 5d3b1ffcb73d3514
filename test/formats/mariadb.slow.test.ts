// What docs/formats.md says of MariaDB's UUID type.
import { expect, test } from "vitest";
import { typeid, typeidToUuid } from "../../src/formats/typeid.ts";
import { ulidAt, ulidToBytes, ulidToUuid } from "../../src/formats/ulid.ts";
import {
  uuidFromBytes,
  uuidToBytes,
  uuidv1,
  uuidv4,
  uuidv6,
  uuidv6Range,
  uuidv7,
  uuidv7At,
  uuidv7Range,
} from "../../src/formats/uuid.ts";
import { queryMysql } from "../support/servers/mysql.ts";
import { describeServer } from "../support/servers/suite.ts";

const many = (make) => Array.from({ length: 1000 }, (_, n) => make(Date.UTC(2024, 0, 1) + n * 3_600_000));

describeServer("mysql", "MariaDB's UUID type", (server) => {
  /** What a column of the type keeps of the values, in its own order. */
  async function kept(type, literals) {
    const rows = await queryMysql(
      server(),
      `CREATE TEMPORARY TABLE app.t (id ${type});
       INSERT IGNORE INTO app.t VALUES ${literals.map((literal) => `(${literal})`)};
       SELECT id FROM app.t WHERE id IS NOT NULL ORDER BY id`,
    );
    return rows.map(({ id }) => id);
  }
  const keptUuids = (uuids) =>
    kept(
      "UUID",
      uuids.map((uuid) => `'${uuid}'`),
    );

  test("refuses exactly the values whose 7th byte is 0x80 or more and whose 9th is 0x01 to 0x80", async () => {
    const bytes = uuidToBytes(uuidv7());
    const all = Array.from({ length: 65_536 }, (_, n) => uuidFromBytes(bytes.with(6, n >> 8).with(8, n & 255)));
    const accepted = all.filter((_, n) => !(n >> 8 >= 0x80 && (n & 255) >= 0x01 && (n & 255) <= 0x80));
    expect((await keptUuids(all)).sort()).toEqual(accepted);
  });

  test("fails the INSERT of such a ULID", async () => {
    const uuid = ulidToUuid("01HF7YAT00G0040000000000ZZ");
    const sql = `CREATE TEMPORARY TABLE app.t (id UUID); INSERT INTO app.t VALUES ('${uuid}')`;
    await expect(queryMysql(server(), sql)).rejects.toMatchObject({ errno: 1292 });
  });

  test("does not keep the ULIDs that it accepts in order of time", async () => {
    const stored = await keptUuids(many((ms) => ulidToUuid(ulidAt(ms))));
    expect(stored).not.toEqual(stored.toSorted());
  });

  test("is not needed for ULIDs, which BINARY(16) keeps whole and in order", async () => {
    const values = many((ms) => Buffer.from(ulidToBytes(ulidAt(ms))));
    expect(
      await kept(
        "BINARY(16)",
        values.map((value) => `x'${value.toString("hex")}'`),
      ),
    ).toEqual(values);
  });

  test("accepts every UUID, TypeID and range bound that graupel makes", async () => {
    const makers = [uuidv1, uuidv4, uuidv6, uuidv7, () => typeidToUuid(typeid("user"))];
    const bounds = [uuidv6Range, uuidv7Range].flatMap((range) => Object.values(range("2024-01-01", "2025-01-01")));
    const uuids = [...makers.flatMap((make) => many(() => make())), ...bounds];
    expect((await keptUuids(uuids)).sort()).toEqual(uuids.sort());
  });

  test("keeps UUIDv7s in order of time", async () => {
    const uuids = many((ms) => uuidv7At(ms));
    expect(await keptUuids(uuids.toReversed())).toEqual(uuids);
  });
});
