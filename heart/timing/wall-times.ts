/** The wall times that match within some bounds: how many there are, and the last. */
export interface Matches {
  count: number
  last: number | undefined
}

/** The times at which a cron pattern or a rule matches, as a local clock's readings in ms as if they were UTC. */
export interface WallTimes {
  /** Whether a match counts twice when the clocks repeat it. */
  readonly repeatsWithClocks: boolean
  /** The shortest time between two consecutive matches. */
  readonly shortestGap: number
  /** The first match strictly after a wall time, or infinity. */
  next(wall: number): number
  /** The matches from `from` up to `to`, both included. */
  between(from: number, to: number): Matches
}
