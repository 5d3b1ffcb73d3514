// The licence notices of the packages that the build copies into dist.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const PACKAGE_FOLDER = /^.*[/\\]node_modules[/\\](?:@[^/\\]+[/\\])?[^/\\]+/;
const LICENCE_FILE = /^(?:licen[cs]e|copying)\b/i;
const NOTICE_FILE = /^notice\b/i;

/**
 * @param {Iterable<string>} modules the paths of all the modules that are bundled
 * @returns {string} a notice for each package that one of them belongs to
 */
export function noticesOf(modules) {
  const folders = new Set([...modules].flatMap((path) => PACKAGE_FOLDER.exec(path) ?? []));
  const introduction = "graupel holds code from the packages below, each under its own licence.";
  return `${[introduction, ...[...folders].map(noticeOf).sort()].join(`\n\n${"=".repeat(80)}\n`)}\n`;
}

/** @param {string} folder */
function noticeOf(folder) {
  const read = (file) => readFileSync(join(folder, file), "utf8").trimEnd();
  const { name, version, license } = JSON.parse(read("package.json"));
  const [licences, notices] = [LICENCE_FILE, NOTICE_FILE].map((kind) =>
    readdirSync(folder).filter((file) => kind.test(file)),
  );
  if (licences.length === 0) throw new Error(`${name} cannot be bundled, because ${folder} has no licence file.`);
  return [`${name} ${version} (${license})`, ...[...licences, ...notices].map(read)].join("\n\n");
}
