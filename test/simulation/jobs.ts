import { sleep } from '../../events/runtime/clock.ts'
import { CancelHeartbeat, defineJob, type JobContext, PermanentError, ScheduleHeartbeat } from '../../index.ts'
import { currentRun } from '../../jobs/publishing/current-run.ts'
import type { Call, Execution, History, Input } from './history.ts'
import type { Host } from './timeline.ts'

/** The heartbeat ids that runs schedule and cancel. There are few, so that runs of different users collide on them. */
export const FOLLOW_UPS = ['follow-up:1', 'follow-up:2', 'follow-up:3']

type Context = JobContext<Input>
type Ask = (verb: string, id: string, request: Call['request'], send: () => Promise<unknown>) => Promise<Call>

/**
 * One worker's jobs. The handlers are sometimes slow, sometimes throw, and always ignore `signal`. Each records its
 * execution in the history.
 */
export function jobsOn(host: Host, history: History) {
  const { chance, timeline } = history

  const randomDelay = () => sleep(host, chance.between(1, history.injects('misbehave') ? 6000 : 40))

  const handler = (work?: (context: Context, ask: Ask) => Promise<void>) => async (context: Context) => {
    const { id: runId, userId, scope, input } = context
    const execution: Execution = {
      ...{ runId, userId, scope, input, lease: currentRun().credentials.lease },
      ...{ scheduledFor: context.scheduledFor.getTime(), latest: timeline.latest, returned: false },
    }
    history.executions.push(execution)
    history.note(host.name, () => `starts run ${runId}, attempt ${context.attempt}`)
    await randomDelay()
    await work?.(context, (verb, id, request, send) =>
      history.call({ verb, id, request, caller: runId, fromRun: true }, send),
    )
    await randomDelay()
    if (history.injects('misbehave')) throw new (chance.pick([Error, Error, PermanentError]))('The handler failed.')
    execution.returned = true
  }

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

  const retry = { attempts: 3, backoff: 300 }
  return [
    defineJob({ name: 'leaf', run: handler(), retry, conversational: true, timeout: 5000 }),
    defineJob({ name: 'scarce', run: handler(), concurrency: 2, retry, scope: () => ({ desk: 'front' }) }),
    defineJob({ name: 'fan', run: handler(fanOut), orchestrator: true, retry }),
    defineJob({ name: 'agent', run: handler(act), orchestrator: true, retry }),
  ]
}
