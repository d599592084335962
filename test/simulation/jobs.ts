import { CancelHeartbeat, defineJob, ScheduleHeartbeat } from '../../index.ts'
import { type Context, type Execution, handlerOf } from './handlers.ts'
import type { Call, History, Input } from './history.ts'
import { saga } from './saga.ts'
import type { JobName } from './settings.ts'
import type { Host } from './timeline.ts'

/** The heartbeat ids that runs schedule and cancel. There are few, so that runs of different users collide on them. */
export const FOLLOW_UPS = ['follow-up:1', 'follow-up:2', 'follow-up:3']

type Ask = (verb: string, id: string, request: Call['request'], send: () => Promise<unknown>) => Promise<Call>

/** One worker's jobs, as the latest release defines them. */
export function jobsOn(host: Host, history: History) {
  const { chance, settings, releases } = history

  const tagged = (input: Input) => ({ ...input, tag: `request ${history.calls.length}` })

  async function fanOut(context: Context, ask: Ask) {
    const { budget, depth = 0 } = context.input
    // Four levels of fan-out exceed every budget in the workload, and still end if a bug lets a budget be exceeded.
    const children = ['leaf', 'scarce', budget && depth < 4 ? 'fan' : 'leaf'].map((job, index) => {
      const input = { ...context.input, tag: `child ${index} of ${context.id}`, depth: depth + 1 }
      const options = { scope: index === 1 ? { part: 'b' } : undefined, after: index === 0 ? 700 : undefined }
      return ask('enqueue', job, { input }, () => context.enqueue(job, input, options))
    })
    await Promise.all(children)
    if (chance.happens(0.7)) return
    const input = tagged(context.input)
    const forgery = chance.pick([{ userId: 'mallory' }, { scope: { tenant: 'other' } }, { budget: { runs: 99 } }])
    await ask('forge', 'leaf', { input }, () => context.enqueue('leaf', input, forgery))
  }

  async function act(context: Context, ask: Ask) {
    const id = chance.pick(FOLLOW_UPS)
    if (chance.happens(0.15)) await ask('cancel', id, undefined, () => context.publish(new CancelHeartbeat(id)))
    if (chance.happens(0.4)) {
      const spec = { id, job: 'leaf', input: tagged(context.input), after: chance.between(0, 3000) }
      await ask('schedule', id, spec, () => context.publish(new ScheduleHeartbeat(spec)))
    }
    if (history.healed) return
    const next = { input: tagged(context.input), after: chance.between(100, 2000) }
    await ask('schedule', context.heartbeatId, next, () => context.reschedule(next))
  }

  function basicsOf(name: JobName, work?: (context: Context, ask: Ask, execution: Execution) => Promise<void>) {
    const askFrom =
      ({ id: caller }: Context): Ask =>
      (verb, id, request, send) =>
        history.call({ verb, id, request, caller, fromRun: true }, send)
    const run = handlerOf(name, host, history, async (context, execution) =>
      work?.(context, askFrom(context), execution),
    )
    return { name, run, retry: { attempts: 3, backoff: 300 }, ...settings.jobs[name], ...releases.at(-1)[name] }
  }

  return [
    defineJob({ ...basicsOf('leaf'), conversational: true }),
    defineJob({ ...basicsOf('brief'), conversational: true }),
    defineJob({ ...basicsOf('scarce'), scope: () => ({ desk: 'front' }) }),
    defineJob({ ...basicsOf('metered'), conversational: true }),
    defineJob(basicsOf('alert')),
    defineJob({ ...basicsOf('fan', fanOut), orchestrator: true }),
    defineJob({
      ...basicsOf('saga', (context, _ask, execution) => saga(context, execution, history)),
      orchestrator: true,
      conversational: true,
    }),
    defineJob({ ...basicsOf('agent', act), orchestrator: true }),
  ]
}
