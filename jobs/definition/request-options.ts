import type { Budget } from '../../events/contract/plan.ts'
import type { Duration, Instant } from '../../events/contract/time.ts'
import type { Scope } from '../../events/contract/values.ts'
import type { Tx, TxOption } from './transactions.ts'

/** When something starts: at an instant, or after a duration. */
export interface Start {
  runAt?: Instant
  after?: Duration
}

export interface ScheduleOptions<Via extends Tx | undefined = undefined> extends TxOption<Via> {
  scope?: Scope
}

export interface EnqueueOptions<Via extends Tx | undefined = undefined> extends Start, ScheduleOptions<Via> {
  /** `'system'` by default. Inside a run it is the run's user. */
  userId?: string
  conversationId?: string
  /**
   * Enqueueing again with the same key, user, scope and job returns the first run, for as long as retention keeps that run.
   */
  idempotencyKey?: string
  /** Limits the run's whole workflow. Only code outside a run may set a budget. */
  budget?: Budget
}

export interface SendOptions<Via extends Tx | undefined = undefined> extends TxOption<Via> {
  /** A further message to the same run, with the same name and key, is dropped. */
  idempotencyKey?: string
}

/** What `call` takes besides the job and its input. */
export type CallOptions = Pick<EnqueueOptions, 'after' | 'runAt' | 'scope' | 'conversationId'>

/** `input` may be left out only when the job needs none. */
export type InputAnd<Input, Options> = undefined extends Input
  ? [input?: NoInfer<Input>, options?: Options]
  : [input: NoInfer<Input>, options?: Options]

export type EnqueueArguments<Input, Via extends Tx | undefined> = InputAnd<Input, EnqueueOptions<Via>>
