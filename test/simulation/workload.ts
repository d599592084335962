import { iso } from '../../events/contract/time.ts'
import type { HeartbeatSpec, JobDispatcher } from '../../index.ts'
import type { Call, History, Input } from './history.ts'
import { FOLLOW_UPS } from './jobs.ts'

const USERS = ['ann', 'bob', 'cy']
const TIMERS = ['timer:1', 'timer:2', 'timer:3', 'timer:4']
/** Each agent's budget, in runs. */
const AGENTS = { 'agent:1': 4, 'agent:2': 9 }
const IDS = [...TIMERS, ...Object.keys(AGENTS), ...FOLLOW_UPS]

type Spec = Omit<HeartbeatSpec, 'input'>

/** Makes the random requests that applications and operators would make, from outside any run. */
export class Workload {
  readonly #published = new Map<string, { spec: Spec; userId: string }>()

  constructor(private readonly history: History) {}

  /** Makes one random request, or sometimes several at once for the same id, to test that they apply in order. */
  act(caller: string, dispatcher: JobDispatcher): void {
    const { chance } = this.history
    const id = chance.pick(IDS)
    const ask = (verb: string, target: string, request: Call['request'], send: () => Promise<unknown>) =>
      void this.history.call({ verb, id: target, request, caller, fromRun: false }, send)

    const schedule = () => {
      const { spec, userId } = this.#publication(FOLLOW_UPS.includes(id) ? chance.pick(TIMERS) : id)
      const input = this.#input(userId, spec.budget?.runs)
      const request = { ...spec, input }
      ask('schedule', spec.id, request, () => dispatcher.scheduleHeartbeat(request, userId, { scope: input.scope }))
    }
    const enqueue = () => {
      const job = chance.pick(['leaf', 'leaf', 'brief', 'brief', 'scarce', 'fan'])
      const input = this.#input(chance.pick(USERS), job === 'fan' ? chance.maybe(0.6, chance.between(1, 8)) : undefined)
      const options = {
        ...{ userId: input.userId, scope: input.scope, after: chance.maybe(0.4, chance.between(0, 5000)) },
        budget: input.budget && { runs: input.budget },
        conversationId: /leaf|brief/.test(job) ? chance.pick([undefined, 'chat', 'chat', 'mail']) : undefined,
      }
      ask('enqueue', job, { input, ...options }, () => dispatcher.enqueue(job, input, options))
    }
    const burst = () => {
      for (let count = chance.between(1, 6); count > 0; count--) enqueue()
    }
    const onHeartbeat = (verb: string) => () => ask(verb, id, undefined, () => dispatcher[`${verb}Heartbeat`](id))
    const retryOrRemoveUser = () => {
      const execution = chance.pick(this.history.executions)
      if (!execution) return
      const { runId, userId } = execution
      if (chance.happens(0.85)) ask('retry', runId, undefined, () => dispatcher.retryRun(runId))
      else ask('removeUser', userId, undefined, () => dispatcher.removeUser(userId))
    }

    const actions = [schedule, schedule, schedule, schedule, schedule, enqueue, enqueue, burst, retryOrRemoveUser]
    actions.push(...['cancel', 'pause', 'resume', 'resume', 'trigger'].map(onHeartbeat))
    do chance.pick(actions)()
    while (chance.happens(0.3))
  }

  #input(userId: string, budget: number | undefined): Input {
    const { chance, calls } = this.history
    return { tag: `request ${calls.length}`, userId, scope: { tenant: chance.pick(['acme', 'globex']) }, budget }
  }

  /** The spec and user to schedule `id` with. Often the same as last time, as when startup code publishes it again. */
  #publication(id: string) {
    const { chance } = this.history
    const last = this.#published.get(id)
    if (last && chance.happens(0.45)) return last
    const publication = { spec: this.#spec(id), userId: last && chance.happens(0.7) ? last.userId : chance.pick(USERS) }
    this.#published.set(id, publication)
    return publication
  }

  #spec(id: string): Spec {
    const { chance, timeline } = this.history
    const start = chance.pick([
      { after: chance.between(0, 4000) },
      { runAt: iso(timeline.now + chance.between(-5000, 6000)) },
    ])
    if (id in AGENTS) {
      const recurrence = chance.maybe(0.25, { every: chance.between(2000, 5000) })
      return { id, job: 'agent', ...start, recurrence, budget: { runs: AGENTS[id] } }
    }
    const job = chance.pick(['leaf', 'leaf', 'leaf', 'brief', 'scarce', 'scarce', 'fan', 'undeclared'])
    const policies = {
      overlap: chance.pick([undefined, 'skip', 'wait', 'allow'] as const),
      maxLateness: chance.maybe(0.25, chance.between(200, 5000)),
      spread: chance.maybe(0.2, chance.between(1, 3000)),
    }
    if (chance.happens(0.3)) return { id, job, ...start, ...policies }
    const cron = { cron: chance.pick(['* * * * *', '*/2 * * * *']), timeZone: chance.pick(['UTC', 'Asia/Kolkata']) }
    return {
      ...{ id, job, ...chance.maybe(0.5, start), ...policies },
      recurrence: chance.happens(0.25) ? cron : { every: chance.between(1200, 6000) },
      missed: chance.pick([undefined, 'once', 'all', 'skip'] as const),
      until: chance.maybe(0.15, iso(timeline.now + chance.between(0, 20_000))),
      maxFires: chance.maybe(0.15, chance.between(1, 5)),
      pauseAfterFailures: chance.maybe(0.2, chance.between(1, 3)),
    }
  }
}
