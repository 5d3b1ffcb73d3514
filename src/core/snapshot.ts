/**
 * If this process is building one of Node's start-up snapshots, has `drop` called before the snapshot is written and
 * again in each process that starts from it. Those are clones, and must not share what only one of them may use.
 * Node runs hooks in the order of their adding, so either call alone would miss one kind of hook of the user's.
 */
export function afterSnapshot(drop: () => void): void {
  try {
    const snapshot = globalThis.process?.getBuiltinModule?.("v8").startupSnapshot;
    if (snapshot?.isBuildingSnapshot()) {
      snapshot.addSerializeCallback(drop);
      snapshot.addDeserializeCallback(drop);
    }
  } catch {
    // Other runtimes have stubs that throw.
  }
}
