// Each piece of advice, copied from the real page and followed in an empty folder.
import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import { beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { advise } from "../../web/guide.ts";
import { SCHEMES } from "../../web/schemes.ts";
import { root } from "../support/paths.ts";
import { describeServer } from "../support/servers/suite.ts";
import { INSTALL_TIMEOUT_MS, workplace } from "../support/workplace.ts";
import { everyCase } from "./answers.ts";
import { describeInBrowser, FILE } from "./browser.ts";

const PRINTS = {
  UUIDv7: /^[\da-f-]{14}7[\da-f-]{21}$/,
  TypeID: /^order_\w{26}$/,
  ULID: /^\w{26}$/,
  UUIDv4: /^[\da-f-]{14}4[\da-f-]{21}$/,
  NanoID: /^[\w-]{21}$/,
  "Leased Snowflake": /^\d{18,19}n$/,
  "On-demand Snowflake": /^\d{18,19}n$/,
  "Static Snowflake": /^\d{18,19}n$/,
  "Block sequence": /^1n$/,
  "Strict sequence": /^1n$/,
  "Scoped strict sequence": /^1n$/,
  "Gapless counter": /^1$/,
  "Hybrid logical clock": /^\w{13}$/,
};

// `npx` must find the command that was installed, and never fetch one.
const { base, run } = workplace({ npm_config_ignore_scripts: "true", npm_config_yes: "false" });

describeInBrowser("choose", (visit) => {
  describeServer("postgres", "with PostgreSQL", (server) => {
    let packed;
    beforeAll(async () => {
      const printed = await run(root, "npm", "pack", "--ignore-scripts", "--silent", "--pack-destination", base);
      packed = join(base, printed.split("\n").at(-1));
    }, INSTALL_TIMEOUT_MS);

    async function follow(name) {
      const answers = everyCase.find((answers) => advise(answers).name === name);
      const { page } = await visit(`${FILE}#choose?${new URLSearchParams(answers)}`);
      const [folder, url] = [mkdtempSync(join(base, "project-")), await server().freshUrl()];
      let printed;
      for (const step of await page.getByRole("figure").all()) {
        const file = /Save this as (\S+)/.exec(await step.innerText())?.[1];
        await step.getByRole("button").click();
        await step.getByText("Copied").waitFor();
        const copied = await page.evaluate("navigator.clipboard.readText()");
        if (file) writeFileSync(join(folder, file), copied);
        else
          printed = await run(
            folder,
            "env",
            `DATABASE_URL=${url}`,
            "sh",
            "-c",
            copied.replace("/path/to/graupel.tgz", packed),
          );
      }
      return { folder, url, printed };
    }

    test.each(Object.values(SCHEMES))("$name runs as copied", { timeout: INSTALL_TIMEOUT_MS }, async ({ name }) => {
      expect((await follow(name)).printed).toMatch(PRINTS[name]);
    });

    test("the gapless counter leaves no gap after failed inserts, rollbacks and lost connections", async () => {
      const { folder, url } = await follow("Gapless counter");
      vi.stubEnv("DATABASE_URL", url);
      const { createInvoice } = await import(join(folder, "ids.mjs"));
      const pool = new pg.Pool({ connectionString: url, max: 8 });
      onTestFinished(() => pool.end());

      async function inTransaction(series, ending) {
        const client = await pool.connect();
        await client.query("BEGIN");
        const number = await createInvoice(client, series, "customer");
        if (ending) await client.query(ending);
        client.release(ending === undefined);
        return ending === "COMMIT" ? number : undefined;
      }
      const attempts = [
        (series) => createInvoice(pool, series, "customer"),
        (series) =>
          expect(createInvoice(pool, series, null))
            .rejects.toThrow("not-null")
            .then(() => undefined),
        (series) => inTransaction(series, "ROLLBACK"),
        (series) => inTransaction(series, "COMMIT"),
        (series) => inTransaction(series, undefined),
      ];
      const crowd = (series) => Promise.all(Array.from({ length: 100 }, (_, n) => attempts[n % 5](series)));
      const given = await Promise.all([crowd("A"), crowd("B")]);

      const oneToForty = Array.from({ length: 40 }, (_, n) => `${n + 1}`);
      for (const [index, series] of ["A", "B"].entries()) {
        const { rows } = await pool.query("SELECT number FROM invoices WHERE series = $1 ORDER BY number", [series]);
        expect(rows.map(({ number }) => number)).toEqual(oneToForty);
        expect(given[index].filter(Boolean).sort((a, b) => a - b)).toEqual(oneToForty);
      }
    });
  });
});
