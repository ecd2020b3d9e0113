/** One thing that may happen next. */
export interface Choice {
  /** It must be the same whenever the same run comes to this point. */
  readonly label: string;
  take(): void;
}
