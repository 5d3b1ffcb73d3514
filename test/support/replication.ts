// Replicated servers on loopback, and the failovers that lose their writes. Tests and the chaos run share it.

/** A primary and one asynchronous replica. */
export interface ReplicatedStore {
  /** Always leads to the present primary, as a virtual address, a pooler or Sentinel does. */
  readonly url: string;
  /** Resolves once the replica has every write so far. */
  caughtUp(): Promise<void>;
  /** From now on the replica gets nothing, while the primary goes on taking writes. */
  cutReplication(): Promise<void>;
  /**
   * Promotes the replica, and resolves once `url` leads to it and it takes writes. The old primary is killed first,
   * unless `keepOldPrimary` is set: then it goes on taking writes at `oldPrimaryUrl`.
   */
  failOver(options?: { keepOldPrimary?: boolean }): Promise<{ oldPrimaryUrl: string }>;
  /** Ends the old primary if it still runs, and gives the present one a replica that has caught up. */
  rejoin(): Promise<void>;
  stop(): Promise<void>;
}

export interface ReplicationOptions {
  /** Sets the server up so that swaps can wait for one replica. */
  readonly confirmsReplicas?: boolean;
}
