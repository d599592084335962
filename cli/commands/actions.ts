import type { Client } from '../../events/client/client.ts'
import { hasCode, quote } from '../../events/contract/errors.ts'
import type { ClearResult, Reply } from '../../events/contract/protocol.ts'
import { followClearing } from '../../jobs/publishing/clearing.ts'
import { fail, formatError, printResult } from '../output/terminal.ts'
import { relative } from '../output/times.ts'
import { counted } from '../output/wording.ts'
import { type SessionFlags, withHeart } from '../runtime/with-heart.ts'

/** The requests that name what they act on by an id. */
export type IdVerb = `admin.${'cancel' | 'pause' | 'resume' | 'trigger' | 'retry' | 'cancelWorkflow' | 'removeUser'}`

interface ActionFlags extends SessionFlags {
  by?: string
  abort?: boolean
}

const describeCleared = ({ heartbeats, runs }: ClearResult, owner: string): string =>
  `Removed ${counted(heartbeats, 'heartbeat')} and cancelled ${counted(runs, 'pending run')} of ${owner}.`

const resultMessages: { [V in IdVerb]: (reply: Reply<V>, id: string) => string } = {
  'admin.cancel': (_reply, id) => `Cancelled ${id}.`,
  'admin.pause': ({ outcome, heartbeat }, id) =>
    outcome === 'paused' ? `Paused ${id}.` : `Nothing to pause: ${id} is already ${heartbeat.state}.`,
  'admin.resume': ({ outcome, heartbeat: { state, nextRunAt } }, id) =>
    outcome === 'resumed'
      ? `Resumed ${id}. ${nextRunAt ? `Next due ${relative(nextRunAt)}` : 'It has no occurrence left'}.`
      : `Nothing to resume: ${id} is ${state}.`,
  'admin.trigger': ({ jobId }, id) => `Triggered ${id} as run ${jobId}.`,
  'admin.retry': (_reply, id) => `Run ${id} is pending again.`,
  'admin.cancelWorkflow': (reply, id) => describeCleared(reply, `the workflow ${id}`),
  'admin.removeUser': (reply, id) => describeCleared(reply, `the user ${id}`),
}

/**
 * Sends the request for each id in order. If one id is refused, the rest are still tried; an outage ends the command.
 */
export function runAction(verb: IdVerb, ids: string[], flags: ActionFlags): Promise<void> {
  return withHeart(flags, async (client) => {
    for (const id of ids) {
      await runActionOn(client, verb, id, flags).catch((error: unknown) => {
        if (hasCode(error, 'HEART_UNAVAILABLE', 'STORE_FAILED')) throw error
        fail(formatError(error))
      })
    }
  })
}

async function send(client: Client, verb: IdVerb, id: string, { by, abort }: ActionFlags): Promise<Reply<IdVerb>> {
  if (verb !== 'admin.cancelWorkflow' && verb !== 'admin.removeUser') return client.call(verb, { id, userId: by })
  return followClearing(client, () => client.call(verb, { id, userId: by, abort, inBatches: true }))
}

async function runActionOn<V extends IdVerb>(client: Client, verb: V, id: string, flags: ActionFlags): Promise<void> {
  const reply = (await send(client, verb, id, flags)) as Reply<V> & { outcome?: string }
  // The API treats cancelling an unknown id as a success. On the command line it is probably a typo, and the heartbeat
  // that was meant would keep firing, so report a failure.
  if (reply.outcome === 'absent') fail(`NOT_FOUND: There is no heartbeat ${quote(id)}, so nothing was cancelled.`)
  else await printResult(flags, [{ id, ...reply }], () => [resultMessages[verb](reply, quote(id))])
}
