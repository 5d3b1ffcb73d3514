import { fileURLToPath } from "node:url";

/** The checkout. */
export const root: string = fileURLToPath(new URL("../../", import.meta.url));

/** The built CLI, for whatever needs a real process. */
export const BIN: string = fileURLToPath(new URL("../../dist/cli/bin.cjs", import.meta.url));
