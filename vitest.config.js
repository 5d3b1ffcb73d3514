import { defineConfig } from "vitest/config";
import manifest from "./package.json" with { type: "json" };
import { buildPage } from "./web/build.js";

/** These replicate, kill or load servers, run the last release, or install the package. */
const SLOW = "**/*.slow.test.ts";
/** These install the frameworks that the projects in recipes/ need. */
const RECIPES = "test/recipes/*.test.ts";

export default defineConfig({
  define: { GRAUPEL_VERSION: JSON.stringify(manifest.version), ...buildPage().define },
  test: {
    projects: [
      { name: "quick", include: ["test/**/*.test.ts", "examples/**/*.test.ts"], exclude: [SLOW, RECIPES] },
      { name: "slow", include: [`test/${SLOW}`] },
      { name: "recipes", include: [RECIPES] },
    ].map((test) => ({ extends: true, test })),
    setupFiles: ["test/support/setup.ts"],
    // Only a guard against hangs: speed is judged in bench/, never here.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    maxWorkers: 2,
    unstubEnvs: true,
  },
});
