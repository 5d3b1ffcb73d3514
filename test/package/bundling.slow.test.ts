// Each store's own bundle, on its real server.
import { expect, test } from "vitest";
import { describeServer } from "../support/servers/suite.ts";
import { ALL_KINDS } from "../support/servers.ts";
import { patient } from "../support/stores.ts";
import { BANNER, BY_URL, bundle, only } from "./bundle.ts";

for (const kind of ALL_KINDS) {
  describeServer(kind, `a bundle of ${kind} alone`, (server) => {
    test.each([
      ["CommonJS", { format: "cjs" }],
      ["an ES module", { banner: { js: BANNER } }],
    ])("mints as %s, with no node_modules", async (_, options) => {
      const { run } = await bundle(BY_URL, { ...only(kind), ...options });
      expect(await run(patient(await server().freshUrl()))).toEqual([expect.stringMatching(/^\d{18,19}$/)]);
    });
  });
}
