import { memoryStore } from "../../src/stores/memory.ts";

/** A store that cannot answer on the spot, as one on a network cannot. Set `state` to "up", "down" or "silent". */
export function remoteStore(state = "up") {
  const behind = memoryStore();
  const calls = [];
  const call =
    (name) =>
    async (...args) => {
      calls.push(name);
      if (remote.state === "down") throw new Error("connection refused");
      return remote.state === "silent" ? new Promise(() => {}) : behind[name](...args);
    };
  const store = { get: call("get"), list: call("list"), swap: call("swap"), close: call("close") };
  const remote = { state, store, behind, calls };
  return remote;
}
