// Makes a fresh clone runnable: installs and builds, each only when out of date.
// Plain JavaScript, since it runs before any tool is installed. It writes to stderr alone, so results can be piped.
import { spawnSync } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));

/** @param {string} path @returns {number} when the file, or anything under the folder, last changed; 0 if absent */
function changedAt(path) {
  const stats = statSync(join(root, path), { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats?.mtimeMs ?? 0;
  return Math.max(stats.mtimeMs, ...readdirSync(join(root, path)).map((name) => changedAt(join(path, name))));
}

/** @param {string} command */
function run(command) {
  console.error(`> ${command}`);
  const { status, stdout, stderr } = spawnSync(command, { cwd: root, shell: true, encoding: "utf8" });
  if (status === 0) return;
  console.error(stdout + stderr);
  process.exit(status ?? 1);
}

if (changedAt("node_modules/.package-lock.json") < changedAt("package-lock.json")) {
  run("npm ci --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error");
}
const inputs = ["src", "web", "scripts", "package.json", "package-lock.json", "tsdown.config.js"];
if (changedAt("dist/cli/bin.cjs") < Math.max(...inputs.map(changedAt))) {
  run("npm run --silent build");
}
