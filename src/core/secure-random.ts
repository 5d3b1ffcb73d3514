// Secure random bits that differ even between clones of one VM snapshot. The platform's generator keeps its state in
// the process's memory, which a snapshot copies. The kernel's is reseeded when the machine is restored.
import { GraupelError } from "./errors.ts";

export type Fill = (words: Int32Array<ArrayBuffer>) => void;

interface WithDeno {
  readonly Deno?: { permissions: { querySync(permission: { name: "read"; path: string }): { state: string } } };
}

const KERNEL = "/dev/urandom";

/**
 * Fills arrays of `length` words, a multiple of 4, with the platform's bits XORed with one pad that is read from the
 * kernel now. The pad keeps clones apart, and secrecy rests on the platform. To read the kernel for every fill would
 * take seven times as long.
 */
export function secureRandom(length: number): Fill {
  if (!globalThis.crypto?.getRandomValues) {
    throw new GraupelError("NO_SECURE_RANDOM", "No crypto.getRandomValues: polyfill it.");
  }
  const pad = new Int32Array(length);
  try {
    const fs = globalThis.process?.getBuiltinModule?.("fs");
    // Deno would stop to ask its user.
    if (fs && (globalThis as WithDeno).Deno?.permissions.querySync({ name: "read", path: KERNEL }).state !== "prompt") {
      const file = fs.openSync(KERNEL, "r");
      try {
        fs.readSync(file, pad);
      } finally {
        fs.closeSync(file);
      }
    }
  } catch {
    // Windows and workerd have no such file, and a sandbox may deny it. The pad is then zero.
  }
  return (words) => mix(crypto.getRandomValues(words), pad);
}

/** Four words a turn takes half the time of one. */
function mix(words: Int32Array, pad: Int32Array): void {
  for (let at = 0; at < words.length; ) {
    (words[at] as number) ^= pad[at++] as number;
    (words[at] as number) ^= pad[at++] as number;
    (words[at] as number) ^= pad[at++] as number;
    (words[at] as number) ^= pad[at++] as number;
  }
}
