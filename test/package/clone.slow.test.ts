// A newcomer's first commands, with nothing set up.
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { layouts } from "../../src/index.ts";
import { INSTALL_TIMEOUT_MS, workplace } from "../support/workplace.ts";

const { run, copyOfCheckout, install } = workplace();
const options = { timeout: INSTALL_TIMEOUT_MS };
const isFresh = (id) => Math.abs(layouts.default.decode(id).time.getTime() - Date.now()) < INSTALL_TIMEOUT_MS;

test("npm start, as the first command on a fresh clone, prints IDs and nothing else", options, async () => {
  const ids = (await run(copyOfCheckout("clone"), "npm", "start", "--silent")).split("\n");
  expect([...new Set(ids)].map(isFresh)).toEqual([true, true, true, true, true]);
});

test("installed from a git URL, the library and npx graupel next both work", options, async () => {
  const repository = copyOfCheckout("repository");
  const git = (...args) => run(repository, "git", "-c", "user.name=test", "-c", "user.email=test@localhost", ...args);
  await git("init");
  await git("add", ".");
  await git("commit", "--no-gpg-sign", "-m", "All");
  const project = await install("from-git", `git+${pathToFileURL(repository)}`);

  const graupel = (...args) => run(project, "npx", "--no", "graupel", ...args);
  await graupel("init", "--store", "./ids");
  await graupel("init");
  const program = `require("graupel").openGenerator({ store: "./ids" }).then((ids) => console.log(ids.nextString()))`;
  const ids = [await run(project, "node", "-e", program), await graupel("next")];
  expect(ids.map(isFresh)).toEqual([true, true]);
});
