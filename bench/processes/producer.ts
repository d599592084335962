import { setTimeout as sleep } from 'node:timers/promises'
import { type Address, loadAdapter } from './adapter.ts'
import { answerCalls, processOptions } from './calls.ts'
import { type Batch, itemOf } from './workload.ts'

export interface SendOptions {
  inFlight: number
  /** The serial number of the batch's first item. */
  serial: number
  /** If set, each item is scheduled only this many ms before it is due. */
  ahead?: number
}

const address = processOptions<Address>()
const producer = await (await loadAdapter(address)).produce(address)

const methods = {
  /** Schedules a batch, and returns the rate in acknowledged calls per second. */
  async schedule(batch: Batch, { inFlight, serial, ahead }: SendOptions): Promise<number> {
    let next = 0
    async function keepSending(): Promise<void> {
      while (next < batch.count) {
        const index = next++
        const item = itemOf(batch, index, serial + index)
        if (ahead !== undefined) await sleep(Math.max(0, item.input.due - ahead - Date.now()))
        await producer.schedule(item)
      }
    }
    const start = performance.now()
    await Promise.all(Array.from({ length: inFlight }, keepSending))
    const seconds = (performance.now() - start) / 1000
    await producer.afterBatch?.()
    return batch.count / seconds
  },
  close: async (): Promise<void> => void (await producer.close()),
}

export type ProducerMethods = typeof methods
answerCalls(methods)
