import type { Budget } from '../../events/contract/plan.ts'
import type { CancelResult, ScheduleResult } from '../../events/contract/protocol.ts'
import type { Scope } from '../../events/contract/values.ts'
import type { Logger } from '../../events/runtime/logger.ts'
import type { CancelHeartbeat, ScheduleHeartbeat } from './intents.ts'
import type { Job } from './job.ts'
import type { EnqueueArguments, Start } from './request-options.ts'
import type { Sent, Tx, TxOption } from './transactions.ts'

/** What a run knows and may do. It is safe to destructure. All that it asks for inherits its user, scope and workflow. */
export interface JobContext<Input = unknown, GivenInput = Input> {
  /** The run's id, which is the same in every attempt: use it as an idempotency key. */
  readonly id: string
  readonly input: Input
  readonly userId: string
  readonly scope: Readonly<Scope>
  readonly workflowId: string
  readonly conversationId: string | undefined
  readonly heartbeatId: string | undefined
  /** The occurrence that this run stands for, however late it is. */
  readonly scheduledFor: Date
  /** From 1. */
  readonly attempt: number
  /** Aborts on a lost lease, on the job's `timeout` and on a forced stop. */
  readonly signal: AbortSignal
  readonly log: Logger
  /** What is left of the workflow's budget, if it has one. `spend` keeps it up to date. */
  readonly budget: Readonly<Budget> | undefined
  /** Schedules a heartbeat, which only an orchestrator may, or cancels one, which any run may. */
  readonly publish: {
    <Other, Via extends Tx | undefined = undefined>(
      request: ScheduleHeartbeat<Other>,
      options?: TxOption<Via>,
    ): Sent<Via, ScheduleResult>
    <Via extends Tx | undefined = undefined>(request: CancelHeartbeat, options?: TxOption<Via>): Sent<Via, CancelResult>
  }
  /** Submits another run, and gives its id. When this run executes again, it gets the same child and not a second. */
  readonly enqueue: <Other = unknown, Via extends Tx | undefined = undefined>(
    job: Job<Other> | string,
    ...rest: EnqueueArguments<Other, Via>
  ) => Sent<Via, string, string>
  /** Publishes this run's own heartbeat again, for a new time. */
  readonly reschedule: (next: Start & { input?: GivenInput }) => Promise<ScheduleResult>
  /** Tells those who listen for `JobProgress`. It need not be awaited, and rejects only for data that JSON cannot hold. */
  readonly progress: (data: unknown) => Promise<void>
  /** Records a cost against the workflow, whatever happens. Throws `BUDGET_EXHAUSTED` once the total is past the budget. */
  readonly spend: (amount: number) => Promise<void>
}
