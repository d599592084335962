// What the queues keep in notes. Like the records in `stored.ts`, these are part of the store format.

/** Recent starts, oldest first: when, and how many. */
export type StartLog = [at: number, count: number][]

/** What a job, or one key of a job, is using of its limits. */
export interface Usage {
  /** How many of its runs have a lease. */
  running: number
  /** The starts that still count against its rate, if it has one. */
  starts?: StartLog | undefined
  /** Set by `RetryAfter`: nothing starts before this time. */
  heldUntil?: number | undefined
  /** The serial number of its latest turn at a slot. */
  served: number
}

/** The first items of a `SortedSet`. With `more`, others may follow in notes of their own. */
export interface SetHead {
  items: string[]
  more?: true | undefined
}

export interface KeyState extends Usage {
  /** Its queued runs, by due time. */
  runs: SetHead
  /** Its item in the job's `ready` set, while it can start a run. */
  ready?: string | undefined
  /** Its item in the job's `timed` set, while it only waits for a time. */
  timed?: string | undefined
}

export interface JobState extends Usage {
  /** How many runs its keys have queued, due or not. */
  queued: number
  /** How many of its due runs wait for their conversations. */
  parked: number
  /** The keys that can start a run, in the order in which they are served. */
  ready: SetHead
  /** The keys that wait for a due time, a rate or a hold, soonest first. */
  timed: SetHead
  /** The id of the job's note in the job index. */
  listedAs?: string | undefined
  /** From when the job can start a run, if that depends on time alone. It is 0 while the job is ready. */
  readyAt?: number | undefined
}

export interface ConversationState {
  /** The run that is executing. */
  holder?: string | undefined
  /** The due runs that are queued. Each job has at most one. */
  next?: { id: string; job: string; serial: number }[] | undefined
  /** The jobs that may have parked runs. */
  jobs: string[]
}
