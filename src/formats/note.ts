/** A reason not to take an inspection at face value. */
export interface InspectionNote {
  /** Stable, and meant for programs. Later versions may add codes. */
  readonly code: "implausible-time" | "before-snowflake" | "other-layout" | "several-ids" | "maybe-nanoid";
  /** Whole sentences of plain text, for people. */
  readonly message: string;
}

/** What every kind of inspection may have. */
export interface Noted {
  /** Absent if there are none. */
  readonly notes?: readonly InspectionNote[];
}
