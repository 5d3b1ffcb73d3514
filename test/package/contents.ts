// Facts about an installed package, read from its files.
import { lstatSync, readdirSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { join } from "node:path";
import ts from "typescript";

const BLOCK_BYTES = 4096;
const PACKAGE_NAME = /^(?:@[^/]+\/)?[^/]+/;

const pathsUnder = (folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name));
const textsUnder = (folder, files) =>
  pathsUnder(folder).flatMap((path) => (files.test(path) ? [readFileSync(path, "utf8")] : []));
const namesOf = (specifiers) => [...new Set(specifiers.map((specifier) => PACKAGE_NAME.exec(specifier)[0]))].sort();

/** As `du` counts on a common file system, where each file and folder takes whole blocks. */
export function bytesOnDisk(folder) {
  return pathsUnder(folder).reduce((sum, path) => sum + Math.ceil(lstatSync(path).size / BLOCK_BYTES) * BLOCK_BYTES, 0);
}

/** The packages that the files import, require or take types from. */
export function packagesImportedBy(folder, files) {
  const specifiers = textsUnder(folder, files).flatMap((text) => {
    const { importedFiles, typeReferenceDirectives } = ts.preProcessFile(text, true, true);
    return [...importedFiles, ...typeReferenceDirectives].map(({ fileName }) => fileName);
  });
  return namesOf(specifiers.filter((name) => !/^[.#]/.test(name) && !isBuiltin(name) && name !== "node"));
}

/** The bundler heads the code of each module with its path. */
export function packagesCopiedInto(folder) {
  const paths = textsUnder(folder, /\.c?[jt]s$/)
    .join("\n")
    .matchAll(/^\/\/#region .*node_modules\/(.+)/gm);
  return namesOf([...paths].map(([, path]) => path));
}
