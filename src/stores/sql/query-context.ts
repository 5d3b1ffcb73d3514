// Calls `query` outside its caller's async context, where an ORM may keep a transaction that every statement joins.
//
// A promise's callback runs in the context that attached it. So one is attached when this module loads, and each
// attaches the next. `AsyncResource` would do for `AsyncLocalStorage`, but it does not leave a context of cls-hooked.

const waiting: (() => void)[] = [];
let wake: (() => void) | undefined;

function listen(): void {
  void new Promise<void>((resolve) => {
    wake = resolve;
  }).then(() => {
    listen();
    for (const start of waiting.splice(0)) start();
  });
}

// In an edge runtime, I/O belongs to the request that started it. workerd can pose as Node, but has `WebSocketPair`.
if (globalThis.process?.versions?.node && !("WebSocketPair" in globalThis)) listen();

export function outsideCallersContext(work: () => unknown): Promise<unknown> {
  // Awaited here, since some drivers start a statement only when its `then` is called.
  const run = async () => await work();
  if (!wake) return run();
  wake();
  return new Promise((resolve, reject) => waiting.push(() => run().then(resolve, reject)));
}
