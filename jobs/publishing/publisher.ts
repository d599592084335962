import type { Client } from '../../events/client/client.ts'
import { HeartError, hasCode, quote, validate } from '../../events/contract/errors.ts'
import { plan } from '../../events/contract/plan.ts'
import type { CommandVerb, Reply, Request } from '../../events/contract/protocol.ts'
import {
  actingForAnother,
  budgetFromRun,
  cannotConverse,
  leaseLost,
  notOrchestrator,
  onlyRecurs,
} from '../../events/contract/refusals.ts'
import { relay } from '../../events/contract/requests.ts'
import { iso } from '../../events/contract/time.ts'
import { narrowScope, type Scope, SYSTEM_USER, scope as scopeSchema } from '../../events/contract/values.ts'
import { inCleanContext } from '../../events/runtime/clean-context.ts'
import { keyedId, scopedId } from '../../events/runtime/ids.ts'
import { seriesOf } from '../../heart/timing/series.ts'
import { claimOf } from '../definition/inputs.ts'
import type { HeartbeatSpec } from '../definition/intents.ts'
import { type AnyJob, isJob, JOB_RUNTIME, type JobRuntime } from '../definition/job.ts'
import type { EnqueueOptions, ScheduleOptions, Start } from '../definition/request-options.ts'
import { type Tx, throwOrReject } from '../definition/transactions.ts'
import type { Relay } from '../outbox/relay.ts'
import { type CallingRun, currentRun } from './current-run.ts'

/** The run that makes a request, or `undefined` for code outside any run. */
type Caller = CallingRun | undefined
type Row = Request<'admin.relay'>['request']
type Options<Given> = (Omit<Given, 'tx'> & { tx?: unknown }) | undefined

const SPEC_FIELDS = new Set(['id', 'job', ...Object.keys(plan.shape)])
const SCHEDULE_OPTIONS = new Set(['scope', 'tx'])
const ENQUEUE_OPTIONS = new Set([
  ...SCHEDULE_OPTIONS,
  'after',
  'runAt',
  'userId',
  'conversationId',
  'idempotencyKey',
  'budget',
])
const RESCHEDULE_OPTIONS = new Set(['after', 'runAt', 'input'])
const TX_OPTION = new Set(['tx'])
const QUEUED = { outcome: 'queued' }

function jobIdOf({ jobId }: Reply<'admin.enqueue'>): string {
  return jobId
}

function idForKey(key: string, userId: string, { job, scope = {} }: { job: string; scope: Scope | undefined }): string {
  const plainId = keyedId(userId, job, key)
  return Object.keys(scope).length ? scopedId(plainId, scope) : plainId
}

function refuseUnknown(given: unknown, known: Set<string>): void {
  if (typeof given !== 'object' || given === null) {
    throw new HeartError('VALIDATION_FAILED', `Expected an object with some of: ${[...known].join(', ')}.`)
  }
  const unknown = Object.keys(given).find((key) => !known.has(key))
  if (unknown !== undefined) {
    throw new HeartError(
      'VALIDATION_FAILED',
      `Unknown option ${quote(unknown)}. The options here are: ${[...known].join(', ')}.`,
    )
  }
}

/**
 * Checks requests against the jobs that this process knows, then sends them or, with `tx`, writes them to the outbox.
 */
export class Publisher {
  /** Whether a call made inside a run speaks for that run, even though it does not go through the run's `context`. */
  readonly ambientRun: boolean
  readonly #client: Client
  readonly #jobs: Map<string, JobRuntime>
  readonly #relay: Relay | undefined
  readonly #declare: () => Promise<unknown>

  constructor(
    client: Client,
    jobs: Map<string, JobRuntime>,
    outboxRelay: Relay | undefined,
    declare: () => Promise<unknown>,
    { ambientRun }: { ambientRun: boolean },
  ) {
    this.ambientRun = ambientRun
    this.#declare = declare
    this.#client = client
    this.#jobs = jobs
    this.#relay = outboxRelay
  }

  /** The run that a call of the dispatcher, or of `job.enqueue`, speaks for. */
  ambientCaller(): Caller {
    const caller = currentRun()
    return this.ambientRun && caller?.publisher.ambientRun ? caller : undefined
  }

  /** Implements `job.enqueue`. */
  enqueueAsAmbientCaller(job: AnyJob, input: unknown, options: Options<EnqueueOptions>): unknown {
    const caller = this.ambientCaller()
    if (caller || !currentRun()) return this.enqueue(caller, job, input, options)
    return throwOrReject(options?.tx, () => {
      const message = `With \`ambientRun: false\`, job ${quote(job.name)} cannot tell which run enqueues it. Call \`context.enqueue\`, or use \`outsideRun\` and name the user.`
      throw new HeartError('FORBIDDEN', message)
    })
  }

  schedule<Result>(
    caller: Caller,
    spec: HeartbeatSpec,
    userId: string | undefined,
    options: Options<ScheduleOptions> = {},
  ): Result {
    return this.#call(options?.tx, () => {
      refuseUnknown(spec, SPEC_FIELDS)
      refuseUnknown(options, SCHEDULE_OPTIONS)
      const request = Object.assign(
        { userId: userId as string },
        spec,
        this.#check(caller, spec.job, spec, options.scope),
      )
      caller?.children.push(spec.id)
      if (options.tx !== undefined) return this.#write(caller, options.tx, { verb: 'schedule', ...request }, QUEUED)
      return this.send(caller, caller ? 'work.schedule' : 'admin.schedule', request, spec.id)
    })
  }

  cancel<Result>(caller: Caller, id: string, options: Options<object> = {}): Result {
    return this.#call(options?.tx, () => {
      refuseUnknown(options, TX_OPTION)
      if (options.tx !== undefined) return this.#write(caller, options.tx, { verb: 'cancel', id }, QUEUED)
      return this.send(caller, caller ? 'work.cancel' : 'admin.cancel', { id }, id)
    })
  }

  enqueue<Result>(caller: Caller, job: AnyJob | string, input: unknown, options: Options<EnqueueOptions> = {}): Result {
    return this.#call(options?.tx, () => {
      refuseUnknown(options, ENQUEUE_OPTIONS)
      const { tx, idempotencyKey, ...fields } = options
      const checked = this.#check(caller, job, { input, conversationId: fields.conversationId }, fields.scope)
      const keyed =
        idempotencyKey !== undefined &&
        idForKey(idempotencyKey, caller?.run.userId ?? fields.userId ?? SYSTEM_USER, checked)
      const id = keyed || (caller?.nextChildId(checked.job, input) ?? this.#client.newId())
      const request = { ...fields, ...checked, id, input, idempotencyKey }
      caller?.children.push(id)
      if (tx !== undefined) return this.#write(caller, tx, { verb: 'enqueue', ...request }, id)
      const submit = (): Promise<Reply<'admin.enqueue'>> =>
        this.send(caller, caller ? 'work.enqueue' : 'admin.enqueue', request)
      return submit().then(jobIdOf, (error: unknown) => {
        // If the Heart does not know a job that this dispatcher lists, it has lost the declaration, as when a Heart
        // with a memory store restarts. Declare the jobs again, and retry once.
        if (!hasCode(error, 'UNKNOWN_JOB') || !this.#jobs.has(checked.job)) throw error
        return this.#declare().then(submit).then(jobIdOf)
      })
    })
  }

  reschedule(caller: CallingRun, next: Start & { input?: unknown }): Promise<Reply<'work.reschedule'>> {
    return this.#call(undefined, () => {
      refuseUnknown(next, RESCHEDULE_OPTIONS)
      const scope = next.input === undefined ? caller.scope : this.#check(caller, caller.run.job, next, undefined).scope
      caller.children.push(caller.run.heartbeatId ?? '')
      return this.send(caller, 'work.reschedule', { ...next, scope }, caller.run.heartbeatId)
    })
  }

  /** Sends a command. From inside a run it carries the run's lease, so the Heart gives it that run's authority only. */
  send<V extends CommandVerb>(
    caller: Caller,
    verb: V,
    request: Omit<Request<V>, 'run'>,
    key?: string,
  ): Promise<Reply<V>> {
    const call = (whole: object): Promise<Reply<V>> => {
      const after = key === undefined ? undefined : this.#relay && inCleanContext(() => this.#relay?.rowsBefore(key))
      // If the request fails validation, nothing awaits `after`, and its rejection would be unhandled.
      after?.catch(() => {})
      return this.#client.call(verb, whole as Request<V>, { key, after })
    }
    return caller ? caller.sendWithLease((credentials) => call({ ...request, run: credentials })) : call(request)
  }

  #call<Result>(tx: unknown, call: () => unknown): Result {
    if (tx === undefined && this.#relay?.outbox.inTransaction) {
      const message = 'The database is in a transaction, and a rollback would not undo this request. Pass `{ tx: db }`.'
      throw new HeartError('VALIDATION_FAILED', message)
    }
    return throwOrReject(tx, call)
  }

  /**
   * Runs the checks that need the job's definition. Returns the job's name and the request's scope: the calling run's
   * scope, plus the `given` keys, plus the keys that the job derives from the input.
   */
  #check(
    caller: Caller,
    job: unknown,
    { input, conversationId }: { input?: unknown; conversationId?: unknown },
    given: unknown,
  ): { job: string; scope: Scope | undefined } {
    if (typeof job !== 'string' && !isJob(job)) {
      throw new HeartError('VALIDATION_FAILED', 'Invalid request. job: must be a name, or what defineJob returned')
    }
    const name = typeof job === 'string' ? job : job.name
    const known = typeof job === 'string' ? this.#jobs.get(job) : job[JOB_RUNTIME]
    const { recurring, conversational } = known?.declaration ?? { conversational: true }
    const mismatch =
      (recurring && onlyRecurs(name)) || (conversationId !== undefined && !conversational && cannotConverse(name))
    if (mismatch) throw new HeartError(mismatch.code, mismatch.message)
    const asked = given === undefined ? undefined : validate(scopeSchema, given, 'scope')
    const held = caller ? narrowScope(caller.scope, asked) : asked
    const claim = claimOf(known, input)
    return { job: name, scope: held ? narrowScope(held, claim) : claim }
  }

  /**
   * Writes a request to the outbox. The caller will be gone by the time the Heart could refuse it, so everything that
   * can be checked here is checked before the row is written.
   */
  #write<Result>(caller: Caller, tx: unknown, row: Row, result: Result): Result | Promise<Result> {
    const outboxRelay = this.#relay
    if (!outboxRelay)
      throw new HeartError('VALIDATION_FAILED', '`tx` needs an outbox: give the dispatcher the `database` option.')
    const body = validate(
      relay,
      { rowId: this.#client.newId(), writtenAt: iso(this.#client.clock.now()), request: row },
      'request',
    )
    const { request } = body
    if (request.verb === 'schedule' && request.recurrence) seriesOf(request.recurrence)
    if (request.verb === 'schedule' && !caller && request.userId === undefined) {
      throw new HeartError('VALIDATION_FAILED', 'Invalid request. userId: say whose heartbeat this is')
    }
    if (caller?.hasEnded) throw leaseLost(caller.run.id)
    if (caller && request.verb !== 'cancel') {
      if (!caller.job.declaration.orchestrator) throw notOrchestrator(caller.run.job, 'submit work')
      if ((request.userId ?? caller.run.userId) !== caller.run.userId)
        throw actingForAnother(caller.run.userId, request.userId ?? '')
      if (request.budget) throw budgetFromRun()
    }
    const written = outboxRelay.write(tx as Tx, { ...body, runId: caller?.run.id })
    return written ? written.then(() => result) : result
  }
}
