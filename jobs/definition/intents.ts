import type { Budget, Policies, Recurrence } from '../../events/contract/plan.ts'
import type { Duration, Instant } from '../../events/contract/time.ts'
import type { Job } from './job.ts'
import type { Start } from './request-options.ts'

interface HeartbeatFields<Input> extends Start, Policies {
  /** Global. Publishing an id again replaces the earlier heartbeat. */
  id: string
  job: Job<Input> | string
  input?: NoInfer<Input>
  conversationId?: string
  recurrence?: Recurrence
  /** Bounds this heartbeat's whole workflow. Only code outside a run may set one. */
  budget?: Budget
}

/** A heartbeat as it is asked for. `input` is required when the job needs one. */
export type HeartbeatSpec<Input = unknown> = HeartbeatFields<Input> &
  NoInfer<undefined extends Input ? unknown : { input: Input }>

/** Asks for a job to be submitted later, once or on a recurrence. It holds intent only: no user, and no scope. */
export class ScheduleHeartbeat<Input = unknown> {
  declare readonly id: string
  declare readonly job: Job<Input> | string
  declare readonly input?: Input
  declare readonly runAt?: Instant
  declare readonly after?: Duration
  declare readonly conversationId?: string
  declare readonly recurrence?: Recurrence
  /** Keeps plain objects, which have not been checked against their job, from passing for one. */
  declare private readonly checked: true

  constructor(spec: HeartbeatSpec<Input>) {
    Object.assign(this, spec)
  }
}

/** Asks for one heartbeat to be removed. A run that has already fired is left to finish. */
export class CancelHeartbeat {
  readonly id: string
  declare private readonly cancels: true

  constructor(id: string) {
    this.id = id
  }
}
