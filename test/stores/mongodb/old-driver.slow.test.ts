// Installed apart, since its optional packages would change what the checkout's own driver loads.
import { createRequire } from "node:module";
import { join } from "node:path";
import { expect, test } from "vitest";
import { mongodbStore } from "../../../src/stores/mongodb/index.ts";
import { refusal } from "../../support/errors.ts";
import { closing } from "../../support/stores.ts";
import { INSTALL_TIMEOUT_MS, workplace } from "../../support/workplace.ts";

const { install } = workplace({ npm_config_ignore_scripts: "true", npm_config_omit: "optional" });

test("a client of version 4 of the driver is told which version is needed", {
  timeout: INSTALL_TIMEOUT_MS,
}, async () => {
  const { MongoClient } = createRequire(join(await install("old", "mongodb@4.17.2"), "package.json"))("mongodb");
  const store = closing(mongodbStore(new MongoClient("mongodb://127.0.0.1:1/app")));
  await expect(store.get("a")).rejects.toEqual(refusal("DRIVER_MISSING", /version 6 or later/));
});
