// Stands in for a platform's runtime: it loads the function on the first event, and passes each event to it.
import { pathToFileURL } from "node:url";

process.on("message", async (event) => {
  try {
    const { handler } = await import(pathToFileURL("index.mjs"));
    process.send(await handler(event));
  } catch (error) {
    process.send({ statusCode: 502, body: JSON.stringify({ error: String(error) }) });
  }
});
process.on("disconnect", () => process.exit());
process.send("started");
