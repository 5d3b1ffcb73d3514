// Installs a project of recipes/ as its reader would, with the packed package in place of the registry's.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { samplesOf } from "../support/pages.ts";
import { root } from "../support/paths.ts";
import { workplace } from "../support/workplace.ts";

const NO_TELEMETRY = { NEXT_TELEMETRY_DISABLED: "1", CHECKPOINT_DISABLE: "1" };

/** For a whole test file. `install` copies the recipe to `project`, where `env` is fit for its commands. */
export function recipe(name) {
  const { base, run, env } = workplace(NO_TELEMETRY);
  const project = join(base, name);

  async function install() {
    cpSync(join(root, "recipes", name), project, { recursive: true });
    const packed = await run(root, "npm", "pack", "--ignore-scripts", "--silent", "--pack-destination", base);
    await run(project, "npm", "ci", "--ignore-scripts");
    await run(project, "npm", "install", "--ignore-scripts", join(base, packed.split("\n").at(-1)));
  }

  /** Runs the README's commands after its `npm install`, for which `install` stands. */
  function followReadme(variables = {}) {
    const commands = samplesOf(`recipes/${name}/README.md`).map(({ code }) => code.replace(/^npm install .*/, ""));
    const settings = Object.entries(variables).map((pair) => pair.join("="));
    return run(project, "env", ...settings, "bash", "-e", "-c", commands.join("\n"));
  }

  return { project, env, install, followReadme, run: (program, ...args) => run(project, program, ...args) };
}
