import type { Client } from '../../events/client/client.ts'
import { HeartError } from '../../events/contract/errors.ts'
import type { ClearResult, Reply } from '../../events/contract/protocol.ts'
import { sleep } from '../../events/runtime/clock.ts'

/** The options of `cancelWorkflow` and `removeUser`. */
export interface ClearOptions {
  /** Cancels the running runs too, as `cancelRun` does. They are not counted in the result. */
  abort?: boolean
}

/** After each batch, the store is left to other processes for this share of the time that the batch took. */
const REST_SHARE = 0.25
const LONGEST_REST = 50

type Progress = Reply<'admin.continueClearing'>

/**
 * Sends a `cancelWorkflow` or `removeUser` with `begin`, which must set `inBatches`, and follows it to its end.
 * The later requests carry no lease, since a run that clears its own workflow may have been cancelled by then.
 */
export async function followClearing(client: Client, begin: () => Promise<Progress>): Promise<ClearResult> {
  const { clock } = client
  for (let send = begin; ; ) {
    const sentAt = clock.now()
    const { unfinished: id, ...counts } = await send()
    if (id === undefined) return counts
    const rest = Math.min(Math.floor((clock.now() - sentAt) * REST_SHARE), LONGEST_REST)
    if (rest > 0) await sleep(clock, rest)
    send = () => client.call('admin.continueClearing', { id }).catch(throwCountsUnknown)
  }
}

function throwCountsUnknown(cause: unknown): never {
  if (!(cause instanceof HeartError)) throw cause
  const message = `The cancellation has taken effect, and any running Heart finishes it, but its counts are unknown. ${cause.message}`
  throw new HeartError(cause.code, message, { cause })
}
