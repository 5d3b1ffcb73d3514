/**
 * If this process is building one of Node's start-up snapshots, has every process that starts from it call `drop`
 * before any code of the user's. Those are clones, and must not share what only one of them may use.
 */
export function afterSnapshot(drop: () => void): void {
  const snapshot = globalThis.process?.getBuiltinModule?.("node:v8")?.startupSnapshot;
  if (snapshot?.isBuildingSnapshot()) snapshot.addDeserializeCallback(drop);
}
