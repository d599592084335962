import { setTimeout as sleep } from 'node:timers/promises'
import { DAY, MINUTE, SECOND } from '../events/contract/time.ts'
import type { Contender, Scheduler } from './contenders.ts'
import type { Sending } from './processes/producer.ts'
import type { Lateness, Outcome } from './processes/worker.ts'
import type { Batch, Kind } from './processes/workload.ts'
import type { Stage } from './stage.ts'

export const IN_FLIGHT = 256
export const BATCH = 20_000
export const STEADY_RATE = 200

const LEAD_MARGIN = 1.25
const LEAST_LEAD = 250
const ATTEMPTS = 4
/** Clocks of two processes agree to well within this, in ms. */
const EARLY = -5

export function sleepUntil(instant: number): Promise<void> {
  return sleep(Math.max(0, instant - Date.now()))
}

/** Schedules a batch, and gives the calls answered a second. */
export async function send(to: Scheduler, batch: Batch, sending: Partial<Sending> = {}): Promise<number> {
  const { serial } = to
  to.serial += batch.count
  const rate = await to.producer.call('schedule', batch, { inFlight: IN_FLIGHT, serial, ...sending })
  await to.listener?.call('hear', 'scheduled', batch.count)
  return rate
}

/** Schedules a second, of heartbeats that are due at random over the coming month. */
export function schedulingRate(
  to: Scheduler,
  count: number,
  inFlight = IN_FLIGHT,
  kind: Kind = 'once',
): Promise<number> {
  return send(to, { count, kind, due: Date.now() + DAY, over: 29 * DAY, scattered: true }, { inFlight })
}

export interface Play {
  count: number
  kind?: Kind
  /** The window over which they fall due. By default all are due at once. */
  over?: number
  /** Runs from the first due time on. */
  meanwhile?(): Promise<unknown>
  /** Whether a fault is injected, after which a run may execute twice. */
  faulty?: boolean
}

export interface Played extends Outcome {
  due: number
  schedulingRate: number
  /** The longest that a fire took to reach the Stethoscope, from its due time. */
  latestFire: number | undefined
}

/** Schedules a batch, and follows it until all have run. One that is not all stored by its time is played again. */
export async function play(contender: Contender, batch: Play): Promise<Played> {
  const { count, kind = 'once', over = 0, meanwhile, faulty } = batch
  for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
    await contender.worker.call('expect', count)
    const start = Date.now()
    const earliest = Math.ceil(start + count * contender.pace * LEAD_MARGIN ** attempt + LEAST_LEAD * attempt)
    const due = kind === 'cron' ? Math.ceil(earliest / MINUTE) * MINUTE : earliest
    const schedulingRate = await send(contender, { count, kind, due, over })
    const isInTime = Date.now() < due
    contender.pace = (Date.now() - start) / count
    await sleepUntil(due)
    if (isInTime) await meanwhile?.()
    const outcome = await finish(contender, count, faulty)
    const latestFire = await contender.listener?.call('hear', 'fired', count)
    if (isInTime) return { ...outcome, due, schedulingRate, latestFire }
  }
  throw new Error(`${contender.name} never finished scheduling ${count} before they were due.`)
}

/** Waits until a batch has run, and checks the worker's count against the store's. */
export async function finish({ name, worker }: Contender, count: number, faulty = false): Promise<Outcome> {
  const outcome = await worker.call('finish')
  const { recorded = count, repeats, lateness } = outcome
  if (recorded !== count) throw new Error(`${name} ran ${count}, but its store recorded ${recorded} as completed.`)
  if (repeats && !faulty) throw new Error(`${name} executed ${repeats} runs a second time.`)
  if (lateness.min < EARLY) throw new Error(`${name} started a run ${-lateness.min} ms early.`)
  return outcome
}

/** Runs a second, from the instant at which all are due until the store has recorded the end of the last. */
export async function burst(
  contender: Contender,
  count: number,
  kind?: Kind,
): Promise<{ runRate: number; schedulingRate: number }> {
  const { due, finishedAt, schedulingRate } = await play(contender, { count, kind })
  return { runRate: (count * SECOND) / (finishedAt - due), schedulingRate }
}

/** A batch that falls due evenly, at 200 a second. */
export function steady(length: number): Play {
  return { count: Math.ceil((length * STEADY_RATE) / SECOND), over: length }
}

/** Lateness through five seconds at 200 a second. A warm-up packs more runs into less time. */
export async function steadyLateness(stage: Stage, contender: Contender, isWarmUp: boolean): Promise<Lateness> {
  const warmUp = { count: stage.scaled(3000), over: stage.scaled(3 * SECOND) }
  return (await play(contender, isWarmUp ? warmUp : steady(stage.scaled(5 * SECOND)))).lateness
}
