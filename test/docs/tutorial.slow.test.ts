// Follows docs/tutorial.md from the top, with the packed package and a real PostgreSQL.
//   sh     is run, all in one shell. The service is started in the background.
//   js     is saved under the name that the paragraph above it gives.
//   text   is the start of what the block before it prints, but for its digits.
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { layouts } from "../../src/index.ts";
import { samplesOf, TUTORIAL } from "../support/pages.ts";
import { root } from "../support/paths.ts";
import { freePort } from "../support/servers/ports.ts";
import { describeServer } from "../support/servers/suite.ts";
import { INSTALL_TIMEOUT_MS, workplace } from "../support/workplace.ts";

const { base, run } = workplace();
const steps = samplesOf(TUTORIAL);
const outputFile = (step) => join(base, `step-${step}.txt`);
const withoutDigits = (text) => text.replace(/\d+/g, "0");

function commandsOf({ language, lead, code }, step) {
  if (language === "text") return "";
  if (language === "js") return `cat > ${/Save this as\s`(.+?)`/.exec(lead)[1]} <<'END'\n${code}END`;
  const output = outputFile(step);
  if (!code.startsWith("node ")) return `{\n${code}} > ${output}`;
  return `${code.trim()} > ${output} &\ntrap "kill $!" EXIT\nuntil [ -s ${output} ]; do kill -0 $!; sleep 0.1; done`;
}

describeServer("postgres", "the tutorial", (server) => {
  test("ends with one ID in the reply and the row", { timeout: INSTALL_TIMEOUT_MS }, async () => {
    mkdirSync(join(base, "graupel"));
    await run(root, "npm", "pack", "--ignore-scripts", "--pack-destination", join(base, "graupel"));
    const script = steps
      .map(commandsOf)
      .join("\n")
      .replace(/\b3000\b/g, `${await freePort()}`)
      .replace(/postgres:\/\/\S+/, `'${await server().freshUrl()}'`);
    const startMs = Date.now();
    await run(base, "bash", "-e", "-o", "pipefail", "-c", script);

    const shown = steps.flatMap(({ language, code }, step) =>
      language === "text" ? { code, printed: readFileSync(outputFile(step - 1), "utf8") } : [],
    );
    for (const { code, printed } of shown) {
      expect(withoutDigits(printed).slice(0, withoutDigits(code).length)).toBe(withoutDigits(code));
    }
    const ids = shown.flatMap(({ printed }) => printed.match(/\d{18,19}/g) ?? []);
    expect(ids).toEqual([ids[0], ids[0]]);
    expect(layouts.default.decode(ids[0]).time.getTime()).toBeGreaterThan(startMs);
  });
});
