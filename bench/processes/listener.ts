import { setTimeout as sleep } from 'node:timers/promises'
import { type HeartbeatFired, JobDispatcher, Stethoscope } from '../../dist/index.js'
import { answerCalls, processOptions } from './calls.ts'

type Counts = Record<'scheduled' | 'fired', number>

const TIMEOUT = 60_000

class Counter extends Stethoscope {
  readonly counts: Counts = { scheduled: 0, fired: 0 }
  latestFire = 0

  override onScheduled(): void {
    this.counts.scheduled++
  }

  override onFired({ scheduledFor }: HeartbeatFired): void {
    this.counts.fired++
    this.latestFire = Math.max(this.latestFire, Date.now() - scheduledFor.getTime())
  }
}

const dispatcher = new JobDispatcher({ nats: processOptions<{ url: string }>().url })
const counter = new Counter()
await dispatcher.start()
await counter.attach(dispatcher)

const methods = {
  /**
   * Waits for `count` events of this type since the last call, and throws if there are more or fewer. Returns the
   * longest delay from a due time until its fire was received, in ms.
   */
  async waitForEvents(type: keyof Counts, count: number): Promise<number> {
    const deadline = Date.now() + TIMEOUT
    while (counter.counts[type] < count && Date.now() < deadline) await sleep(5)
    const { counts, latestFire } = counter
    if (counts[type] !== count) throw new Error(`The Stethoscope heard ${counts[type]} ${type} events, not ${count}.`)
    counts[type] = 0
    counter.latestFire = 0
    return latestFire
  },
  close: (): Promise<void> => counter.detach().then(() => dispatcher.stop()),
}

export type ListenerMethods = typeof methods
answerCalls(methods)
