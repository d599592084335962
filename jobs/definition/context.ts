import type { Budget } from '../../events/contract/plan.ts'
import type { CancelResult, ScheduleResult } from '../../events/contract/protocol.ts'
import type { Scope } from '../../events/contract/values.ts'
import type { Logger } from '../../events/runtime/logger.ts'
import type { CancelHeartbeat, ScheduleHeartbeat } from './intents.ts'
import type { Job } from './job.ts'
import type { EnqueueArguments, Start } from './request-options.ts'
import type { Sent, Tx, TxOption } from './transactions.ts'

/**
 * The argument of a job's handler.
 * It is safe to destructure. Work requested through it inherits the run's user, scope and workflow.
 */
export interface JobContext<Input = unknown, GivenInput = Input> {
  /** The run's id, which is the same in every attempt: use it as an idempotency key. */
  readonly id: string
  readonly input: Input
  readonly userId: string
  readonly scope: Readonly<Scope>
  readonly workflowId: string
  readonly conversationId: string | undefined
  readonly heartbeatId: string | undefined
  /** The time that this run was scheduled for, however late it starts. */
  readonly scheduledFor: Date
  /** The number of this attempt, starting at 1. */
  readonly attempt: number
  /** Aborts when the run is cancelled, on a lost lease, on the job's `timeout` and on a forced stop. */
  readonly signal: AbortSignal
  readonly log: Logger
  /** What is left of the workflow's budget, if it has one. `spend` keeps it up to date. */
  readonly budget: Readonly<Budget> | undefined
  /** Schedules or cancels a heartbeat. Any run may cancel, but only an orchestrator may schedule. */
  readonly publish: {
    <Other, Via extends Tx | undefined = undefined>(
      request: ScheduleHeartbeat<Other>,
      options?: TxOption<Via>,
    ): Sent<Via, ScheduleResult>
    <Via extends Tx | undefined = undefined>(request: CancelHeartbeat, options?: TxOption<Via>): Sent<Via, CancelResult>
  }
  /**
   * Submits another run, and returns its id.
   * It is safe in a run that is retried: repeating the same call returns the child that already exists.
   */
  readonly enqueue: <Other = unknown, Via extends Tx | undefined = undefined>(
    job: Job<Other> | string,
    ...rest: EnqueueArguments<Other, Via>
  ) => Sent<Via, string, string>
  /** Publishes this run's own heartbeat again, for a new time. */
  readonly reschedule: (next: Start & { input?: GivenInput }) => Promise<ScheduleResult>
  /** Publishes a `JobProgress` event. It need not be awaited, and rejects only for data that JSON cannot hold. */
  readonly progress: (data: unknown) => Promise<void>
  /**
   * Adds a cost to the workflow's total, even if the run has lost its lease.
   * Throws `BUDGET_EXHAUSTED` if the total is now past the budget; the cost is recorded all the same.
   */
  readonly spend: (amount: number) => Promise<void>
}
