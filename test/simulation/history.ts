import { iso } from '../../events/contract/time.ts'
import type { Scope } from '../../events/contract/values.ts'
import { Chance } from './chance.ts'
import { Timeline } from './timeline.ts'

/** Shortly before a whole minute, so that cron heartbeats come due. */
const START = Date.parse('2027-01-04T09:59:45Z')

/**
 * Every fault, with a probability of zero. A probability is per message, per transaction, per step of a process, or per
 * second, depending on the fault.
 */
const NO_FAULTS = {
  drop: 0,
  delay: 0,
  repeat: 0,
  failBefore: 0,
  failAfter: 0,
  conflict: 0,
  stall: 0,
  crash: 0,
  freeze: 0,
  cutOff: 0,
  stop: 0,
  clockStep: 0,
  misbehave: 0,
}
type Rates = typeof NO_FAULTS
export type Fault = keyof Rates
export const FAULTS = Object.keys(NO_FAULTS) as Fault[]

const MAX_RATES: Rates = {
  drop: 0.2,
  delay: 0.15,
  repeat: 0.2,
  failBefore: 0.1,
  failAfter: 0.1,
  conflict: 0.1,
  stall: 0.01,
  crash: 0.004,
  freeze: 0.004,
  cutOff: 0.002,
  stop: 0.001,
  clockStep: 0.12,
  misbehave: 0.25,
}

/**
 * The input of every job. It repeats the user and scope of the original request, so that the invariants can check a
 * run's identity against them.
 */
export interface Input {
  /** Identifies the request, so that its effects can be counted. */
  tag: string
  userId: string
  scope: Scope
  /** The most runs that the request's workflow may have. */
  budget?: number
  /** How many `fan` runs are among this run's ancestors. */
  depth?: number
}

/** A request, as its caller saw it. */
export interface Call {
  verb: string
  /** The name of the host, or the id of the run, that made the request. */
  caller: string
  fromRun: boolean
  id: string
  askedAt: number
  answeredAt?: number
  request?: { input: Input; [field: string]: unknown }
  result?: unknown
  /** The error code, if the request was rejected. */
  error?: string
}

/** One execution of a handler, as the handler saw it. */
export interface Execution {
  runId: string
  lease: string
  userId: string
  scope: Scope
  input: Input
  scheduledFor: number
  latest: number
  returned: boolean
}

/**
 * The state that all parts of one simulation share: the clock, the random number generator, the fault rates, and the
 * record of what happened.
 */
export class History {
  readonly chance: Chance
  readonly timeline = new Timeline(START)
  readonly calls: Call[] = []
  readonly executions: Execution[] = []
  /** The body of each request or batch that was sent, keyed by the id and sequence number of its receipt. */
  readonly messages = new Map<string, string>()
  /** How often each kind of thing happened. */
  readonly tally = new Map<string, number>()
  readonly violations: { invariant: string; message: string }[] = []
  readonly trace: string[] = []
  /** Set when the fault phase ends. No faults are injected after that. */
  healed = false
  readonly #rates = { ...NO_FAULTS }

  /** Each seed turns some faults off entirely, because a fault that is always on can mask the bugs that others find. */
  constructor(
    seed: number,
    private readonly traces: boolean,
  ) {
    this.chance = new Chance(seed)
    for (const fault of FAULTS)
      this.#rates[fault] = this.chance.happens(0.7) ? MAX_RATES[fault] * this.chance.random() : 0
  }

  /** Decides at random whether to inject this fault now, and counts it if so. Always false once `healed`. */
  injects(fault: Fault): boolean {
    const happens = !this.healed && this.chance.happens(this.#rates[fault])
    if (happens) this.count(fault)
    return happens
  }

  count(what: string): void {
    this.tally.set(what, (this.tally.get(what) ?? 0) + 1)
  }

  note(who: string, what: () => string): void {
    if (!this.traces) return
    const { steps, now } = this.timeline
    this.trace.push(`${String(steps).padStart(6)} ${iso(now).slice(11, 23)} ${who.padEnd(10)} ${what()}`)
  }

  violate(invariant: string, message: string): void {
    this.violations.push({ invariant, message })
  }

  /** Makes a request and records its answer. It never rejects. */
  async call(asked: Omit<Call, 'askedAt'>, send: () => Promise<unknown>): Promise<Call> {
    const call: Call = { ...asked, askedAt: this.timeline.steps }
    this.calls.push(call)
    this.note(call.caller, () => `asks ${call.verb} ${call.id} ${JSON.stringify(call.request) ?? ''}`)
    try {
      call.result = (await send()) ?? {}
    } catch (error) {
      call.error = error.code ?? String(error)
    }
    call.answeredAt = this.timeline.steps
    this.count(`${call.verb} ${call.error ?? 'acknowledged'}`)
    this.note(call.caller, () => {
      const answer = call.error ?? (typeof call.result === 'string' ? call.result : call.result.outcome)
      return `hears ${call.verb} ${call.id}: ${answer ?? 'done'}`
    })
    return call
  }
}
