import fs from "node:fs";
import { dirname } from "node:path";
import type { Finding } from "../contract.ts";
import { durability, restoreFinding } from "../findings.ts";
import { birthTimeMs } from "./birth.ts";

/** By the magic numbers of Linux's statfs(2). Other systems number theirs otherwise, and so match none. */
const UNFIT = new Map<number, readonly [Finding["level"], string]>([
  [0x01021994, ["danger", "tmpfs, which a restart of the host empties"]],
  [0x858458f6, ["danger", "ramfs, which a restart of the host empties"]],
  [0x794c7630, ["warn", "an overlay, which in a container is thrown away with it"]],
  [0x6969, ["danger", "NFS, whose clients cache directories and so can both win one swap"]],
  [0xff534d42, ["danger", "SMB, whose clients cache directories and so can both win one swap"]],
  [0xfe534d42, ["danger", "SMB, whose clients cache directories and so can both win one swap"]],
]);

const RESTORES = restoreFinding(
  "a directory that was copied or unpacked, by its birth time",
  "a disk snapshot, or of files that are put back inside the directory",
);
const NO_BIRTH_TIME = restoreFinding(undefined, "a copy or a restore, since the file system shows no birth time");

/** Looks at the disk on which the file store's directory is, or would be made. */
export function diagnoseDisk(root: string): Finding[] {
  let path = root;
  while (!fs.existsSync(path) && path !== dirname(path)) path = dirname(path);
  return [checkDurability(root, path), birthTimeMs(path) === undefined ? NO_BIRTH_TIME : RESTORES];
}

function checkDurability(root: string, path: string): Finding {
  const [level, where] = UNFIT.get(fs.statfsSync(path).type) ?? [];
  if (level === undefined) return durability("ok", "Each write is flushed before it counts.");
  const remedy = "Keep it on a local disk or a persistent volume, or use a network store.";
  return durability(level, `${root} is on ${where}.`, remedy);
}
