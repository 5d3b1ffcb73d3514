// Preloaded into `serve --workers`. The primary then checks its workers on SIGUSR2, and no longer each second.
const { setInterval } = globalThis;

globalThis.setInterval = (callback, ...rest) => {
  if (!String(callback).includes("checkWorkers")) return setInterval(callback, ...rest);
  process.on("SIGUSR2", () => {
    callback();
    console.error(JSON.stringify({ type: "checked" }));
  });
};
