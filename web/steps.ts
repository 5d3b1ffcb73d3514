// What a reader does, from an empty folder, to run a scheme's program.
import type { Scheme } from "./schemes.ts";

export interface Step {
  readonly title: string;
  readonly code: string;
}

const SOURCES = { graupel: "/path/to/graupel.tgz", pg: "pg" };
const FILE = "ids.mjs";

export const INIT_COMMAND: string = `npx graupel init --store "$DATABASE_URL"`;

export function stepsOf({ code, packages, usesStore, variables }: Scheme): Step[] {
  const install = `npm install ${packages.map((name) => SOURCES[name]).join(" ")}`;
  const source = packages.includes("graupel") ? `. Running "npm pack" in graupel's repository makes the .tgz file` : "";
  return [
    { title: `Install${source}`, code: install },
    ...(usesStore ? [{ title: "Set up the store, once", code: INIT_COMMAND }] : []),
    { title: `Save this as ${FILE}`, code },
    { title: "Run it with Node.js 20.19 or later", code: `${variables ? `${variables} ` : ""}node ${FILE}` },
  ];
}
