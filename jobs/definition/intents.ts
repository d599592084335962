import type { Budget, Policies, Recurrence } from '../../events/contract/plan.ts'
import type { Duration, Instant } from '../../events/contract/time.ts'
import type { Job } from './job.ts'
import type { Start } from './request-options.ts'

interface HeartbeatFields<Input> extends Start, Policies {
  /** Unique across all users. Publishing an id again replaces the earlier heartbeat. */
  id: string
  job: Job<Input> | string
  input?: NoInfer<Input>
  conversationId?: string
  recurrence?: Recurrence
  /** Limits this heartbeat's whole workflow. Only code outside a run may set a budget. */
  budget?: Budget
  /** Refuses a new heartbeat if `count` others, whose ids start with `idPrefix`, have not ended. It is not stored. */
  limit?: { idPrefix: string; count: number }
}

/** The fields of a heartbeat to schedule. `input` is required when the job needs one. */
export type HeartbeatSpec<Input = unknown> = HeartbeatFields<Input> &
  NoInfer<undefined extends Input ? unknown : { input: Input }>

/** A request to submit a job later, once or on a recurrence. It has no user or scope: those come from its publisher. */
export class ScheduleHeartbeat<Input = unknown> {
  declare readonly id: string
  declare readonly job: Job<Input> | string
  declare readonly input?: Input
  declare readonly runAt?: Instant
  declare readonly after?: Duration
  declare readonly conversationId?: string
  declare readonly recurrence?: Recurrence
  /**
   * This private field makes the compiler reject a plain object in place of a `ScheduleHeartbeat`.
   * Only the constructor's signature checks that `input` has the type that the job expects.
   */
  declare private readonly checked: true

  constructor(spec: HeartbeatSpec<Input>) {
    Object.assign(this, spec)
  }
}

/** A request to remove a heartbeat. A run that has already fired is left to finish. */
export class CancelHeartbeat {
  readonly id: string
  declare private readonly cancels: true

  constructor(id: string) {
    this.id = id
  }
}
