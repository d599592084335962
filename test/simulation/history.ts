import { iso } from '../../events/contract/time.ts'
import type { Scope } from '../../events/contract/values.ts'
import { Chance } from './chance.ts'
import { chooseRates, type Fault } from './faults.ts'
import type { Execution } from './handlers.ts'
import type { SagaExecution } from './saga.ts'
import { chooseRelease, chooseSettings, type Release, type Settings } from './settings.ts'
import { type Host, type Moment, Timeline } from './timeline.ts'
import { STARTS } from './windows.ts'

/**
 * The input of every job but `alert`. It repeats the user and scope of the original request, so that the invariants can check a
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

/** A stretch of elapsed time in which a fault may have kept a worker from reaching the store. */
export interface Trouble {
  kind: 'pause' | 'cut-off' | 'message' | 'store stall' | 'store failure' | 'down' | 'clock step'
  /** The process that it befell. Unset for the store and the clock. */
  host?: Host
  from: number
  to: number
}

/** A worker's request for runs, as the network saw it. */
export interface Poll {
  worker: Host
  limit: number
  sent: Moment
  /** When a Heart first answered that it had no runs. */
  emptied?: Moment
  wasRepeated?: boolean
  /** A reply that was no error arrived while the worker was still listening for one. */
  wasAnswered?: boolean
}

/**
 * The state that all parts of one simulation share: the clock, the random number generator, the fault rates, and the
 * record of what happened.
 */
export class History {
  readonly chance: Chance
  readonly settings: Settings
  /** What has been deployed, by `version`. A worker starts with the last. */
  readonly releases: Release[]
  readonly timeline: Timeline
  readonly calls: Call[] = []
  readonly executions: Execution[] = []
  readonly sagas: SagaExecution[] = []
  readonly troubles: Trouble[] = []
  /** The elapsed times at which the clock stepped, either way. */
  readonly clockSteps: number[] = []
  /** The elapsed times at which a Heart was not told of another's commit. Its next scan makes up for that. */
  readonly missedWakes: number[] = []
  /** By run id followed by lease token, when a Heart last handled a renewal that said the handler was executing. */
  readonly saidToExecute = new Map<string, Moment>()
  /** By job, the elapsed time at which its handlers last began to throw `RetryAfter`. */
  readonly throttledAt = new Map<string, number>()
  /** Each time that `admit` agreed to an `alert`, with the id of the run that had failed. */
  readonly admittedAlerts: { runId: string; at: Moment }[] = []
  /** Keyed by the worker's id, a slash and the poll's number. */
  readonly polls = new Map<string, Poll>()
  /** The body of each request or batch that was sent, keyed by the id and sequence number of its receipt. */
  readonly messages = new Map<string, string>()
  /** How often each kind of thing happened. */
  readonly tally = new Map<string, number>()
  readonly violations: { invariant: string; message: string }[] = []
  readonly trace: string[] = []
  /** Set when the fault phase ends. No faults are injected after that. */
  healed = false
  readonly #rates: Record<Fault, number>

  constructor(
    seed: number,
    private readonly traces: boolean,
  ) {
    this.chance = new Chance(seed)
    this.timeline = new Timeline(Date.parse(this.chance.pick(STARTS)))
    this.#rates = chooseRates(this.chance)
    this.settings = chooseSettings(this.chance)
    this.releases = [chooseRelease(this.chance)]
  }

  /** Decides at random whether to inject this fault now, and counts it if so. Always false once `healed`. */
  injects(fault: Fault): boolean {
    const happens = !this.healed && this.chance.happens(this.#rates[fault])
    if (happens) this.count(fault)
    return happens
  }

  /** A length of time that ends near one of a lease's edges: a renewal, the expiry, or a second expiry. */
  nearLeaseEdge(): number {
    const { chance, settings } = this
    const edge = chance.pick([1 / 6, 1 / 3, 1 / 2, 2 / 3, 1, 1, 4 / 3, 2, 2.5]) * settings.lease
    const spread = chance.pick([5, 50, settings.lease / 10])
    return Math.round(edge + spread * (2 * chance.random() - 1))
  }

  /** Records a trouble that starts now, and returns the elapsed time at which it ends. */
  trouble(kind: Trouble['kind'], host: Host | undefined, length = 0): number {
    const from = this.timeline.elapsed
    this.troubles.push({ kind, host, from, to: from + length })
    return from + length
  }

  /**
   * Runs none of a process's timers and messages for a while. Resolves ahead of all that were held up, as the code
   * after a blocking call does.
   */
  pause(host: Host, length: number): Promise<void> {
    host.frozenUntil = Math.max(host.frozenUntil, this.trouble('pause', host, length))
    return new Promise((resolve) => host.after(length, resolve))
  }

  cutOff(host: Host, length: number): void {
    host.cutOffUntil = Math.max(host.cutOffUntil, this.trouble('cut-off', host, length))
    this.note(host.name, () => `IS CUT OFF for ${length} ms`)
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
