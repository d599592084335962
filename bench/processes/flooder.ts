import { setTimeout as sleep } from 'node:timers/promises'
import { connect } from '@nats-io/transport-node'
import { answerCalls, processOptions } from './calls.ts'
import { itemOf, JOB } from './workload.ts'

/** Counts of schedule requests. Those that are neither accepted nor refused got no answer in time. */
export interface Flood {
  offered: number
  accepted: number
  refused: number
}

const PER_MESSAGE = 250
const REPLY_TIMEOUT = 10_000
/** Flush the connection after this many messages, so that requests counted as offered have really been sent. */
const FLUSH_EVERY = 16
const PLACEHOLDER = '~'

const connection = await connect({ servers: processOptions<{ url: string }>().url, noAsyncTraces: true })

/**
 * The JSON of a batch message, split at each place where the message's number goes. Building a message with unique ids
 * is then one cheap `join`.
 */
function template(): string[] {
  const batch = { count: PER_MESSAGE, kind: 'once', due: Date.now() + 86_400_000, over: 86_400_000 } as const
  const requests = Array.from({ length: PER_MESSAGE }, (_, index) => {
    const { id, input } = itemOf(batch, index, index)
    return {
      verb: 'schedule',
      id: `${id}-${PLACEHOLDER}`,
      job: JOB,
      userId: input.userId,
      runAt: new Date(input.due),
      input,
    }
  })
  return JSON.stringify({ requests }).split(PLACEHOLDER)
}

/**
 * The flooder uses the wire protocol directly and sends without waiting for answers. A dispatcher would limit how many
 * requests it has in flight.
 */
const methods = {
  async flood(perSecond: number, seconds: number): Promise<Flood> {
    const parts = template()
    const flood = { offered: 0, accepted: 0, refused: 0 }
    const answers: Promise<void>[] = []
    async function send(): Promise<void> {
      flood.offered += PER_MESSAGE
      const reply = await connection
        .request('heart.v1.admin.batch', parts.join(String(flood.offered)), { timeout: REPLY_TIMEOUT })
        .catch(() => undefined)
      if (!reply) return
      const accepted = reply.json<{ replies?: { ok: boolean }[] }>().replies?.filter(({ ok }) => ok).length ?? 0
      flood.accepted += accepted
      flood.refused += PER_MESSAGE - accepted
    }
    const start = performance.now()
    for (let elapsed = 0; elapsed < seconds; elapsed = (performance.now() - start) / 1000) {
      if (flood.offered > perSecond * elapsed) await sleep(1)
      else if (answers.push(send()) % FLUSH_EVERY === 0) await connection.flush()
    }
    await Promise.all(answers)
    return flood
  },
  close: (): Promise<void> => connection.close(),
}

export type FlooderMethods = typeof methods
answerCalls(methods)
