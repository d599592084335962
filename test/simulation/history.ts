import { iso } from '../../events/contract/time.ts'
import type { Scope } from '../../events/contract/values.ts'
import { Chance } from './chance.ts'
import { Timeline } from './timeline.ts'

/** Shortly before a whole minute, so that cron heartbeats come due. */
const START = Date.parse('2027-01-04T09:59:45Z')

/** How likely each fault is: per message, per transaction, per step of a process, or per second. */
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

const WORST: Rates = {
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

/** Every job's input. It says for whom the work was first asked, so that a run can be checked against it. */
export interface Input {
  /** Names one request. */
  tag: string
  userId: string
  scope: Scope
  /** The most runs that its workflow may have. */
  budget?: number
  /** How many fan-outs lie above it. */
  depth?: number
}

/** A request, as its caller saw it. */
export interface Call {
  verb: string
  /** The host or the run that asked. */
  caller: string
  fromRun: boolean
  id: string
  askedAt: number
  answeredAt?: number
  request?: { input: Input; [field: string]: unknown }
  result?: unknown
  /** The code that it was rejected with. */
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

/** What the parts of one simulation share: time, chance, the faults in force, and their own records. */
export class History {
  readonly chance: Chance
  readonly timeline = new Timeline(START)
  readonly calls: Call[] = []
  readonly executions: Execution[] = []
  /** What each batch or single request held, by the id and sequence of its receipt. */
  readonly messages = new Map<string, string>()
  /** How often each kind of thing happened. */
  readonly tally = new Map<string, number>()
  readonly violations: { invariant: string; message: string }[] = []
  readonly trace: string[] = []
  healed = false
  readonly #rates = { ...NO_FAULTS }

  /** Each history leaves some faults out, since one that is always there hides what the others would find. */
  constructor(
    seed: number,
    private readonly traces: boolean,
  ) {
    this.chance = new Chance(seed)
    for (const fault of FAULTS) this.#rates[fault] = this.chance.happens(0.7) ? WORST[fault] * this.chance.random() : 0
  }

  strikes(fault: Fault): boolean {
    const strikes = !this.healed && this.chance.happens(this.#rates[fault])
    if (strikes) this.count(fault)
    return strikes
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
