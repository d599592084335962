import type { Client } from '../../events/client/client.ts'
import { hasCode, quote } from '../../events/contract/errors.ts'
import type { ClearResult, Reply } from '../../events/contract/protocol.ts'
import { fail, present, reportOf } from '../output/terminal.ts'
import { relative } from '../output/times.ts'
import { counted } from '../output/wording.ts'
import { type SessionFlags, withHeart } from '../runtime/session.ts'

/** The requests that take nothing but an id. */
export type IdVerb = `admin.${'cancel' | 'pause' | 'resume' | 'trigger' | 'retry' | 'cancelWorkflow' | 'removeUser'}`

interface ActionFlags extends SessionFlags {
  by?: string
}

const cleared = ({ heartbeats, runs }: ClearResult, whose: string): string =>
  `Removed ${counted(heartbeats, 'heartbeat')} and cancelled ${counted(runs, 'pending run')} of ${whose}.`

const sentences: { [V in IdVerb]: (reply: Reply<V>, id: string) => string } = {
  'admin.cancel': (_reply, id) => `Cancelled ${id}.`,
  'admin.pause': ({ outcome, heartbeat }, id) =>
    outcome === 'paused' ? `Paused ${id}.` : `Nothing to pause: ${id} is already ${heartbeat.state}.`,
  'admin.resume': ({ outcome, heartbeat: { state, nextRunAt } }, id) =>
    outcome === 'resumed'
      ? `Resumed ${id}. ${nextRunAt ? `Next due ${relative(nextRunAt)}` : 'It has no occurrence left'}.`
      : `Nothing to resume: ${id} is ${state}.`,
  'admin.trigger': ({ jobId }, id) => `Triggered ${id} as run ${jobId}.`,
  'admin.retry': (_reply, id) => `Run ${id} is pending again.`,
  'admin.cancelWorkflow': (reply, id) => cleared(reply, `the workflow ${id}`),
  'admin.removeUser': (reply, id) => cleared(reply, `the user ${id}`),
}

/** A refusal for one id does not keep the others from their turn. An outage does. */
export function act(verb: IdVerb, ids: string[], flags: ActionFlags): Promise<void> {
  return withHeart(flags, async (client) => {
    for (const id of ids) {
      await actOn(client, verb, id, flags).catch((error: unknown) => {
        if (hasCode(error, 'HEART_UNAVAILABLE', 'STORE_FAILED')) throw error
        fail(reportOf(error))
      })
    }
  })
}

async function actOn<V extends IdVerb>(client: Client, verb: V, id: string, flags: ActionFlags): Promise<void> {
  const reply = (await client.call<IdVerb>(verb, { id, userId: flags.by })) as Reply<V> & { outcome?: string }
  // To a program an absent id is an outcome. Typed by hand it is most likely a mistake, and the real one still fires.
  if (reply.outcome === 'absent') fail(`NOT_FOUND: There is no heartbeat ${quote(id)}, so nothing was cancelled.`)
  else await present(flags, [{ id, ...reply }], () => [sentences[verb](reply, quote(id))])
}
