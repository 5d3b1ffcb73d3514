import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";

/** The path of libfaketime, if it is installed. */
export const FAKETIME: string | undefined = ["/usr/lib", "/usr/lib64", "/usr/local/lib"]
  .filter(existsSync)
  .flatMap((root) => [root, ...readdirSync(root).map((name) => join(root, name))])
  .map((folder) => join(folder, "faketime", "libfaketimeMT.so.1"))
  .find(existsSync);
