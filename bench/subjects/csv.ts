// A quick CSV library alone, parsing a file and keeping nothing: node csv.js FILE
import { createReadStream } from "node:fs";
import Papa from "papaparse";
import { answer } from "../timing.ts";

Papa.parse(createReadStream(process.argv[2] as string, "utf8"), {
  chunk() {},
  complete: () => answer(performance.now() / 1000),
});
