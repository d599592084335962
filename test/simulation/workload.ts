import { iso } from '../../events/contract/time.ts'
import type { HeartbeatSpec, JobDispatcher } from '../../index.ts'
import type { Database } from './database.ts'
import type { Call, History, Input } from './history.ts'
import { FOLLOW_UPS } from './jobs.ts'
import { MESSAGES } from './saga.ts'
import { JOBS } from './settings.ts'
import { CALENDAR, chooseWindow, localOf } from './windows.ts'

const USERS = ['ann', 'bob', 'cy']
const ENQUEUED = ['leaf', 'leaf', 'brief', 'brief', 'scarce', 'metered', 'metered', 'fan', 'saga']
const CONVERSATIONS = [undefined, 'chat', 'chat', 'mail']
const TIMERS = ['timer:1', 'timer:2', 'timer:3', 'timer:4']
/** Each agent's budget, in runs. */
const AGENTS = { 'agent:1': 4, 'agent:2': 9 }
const IDS = [...TIMERS, ...Object.keys(AGENTS), ...FOLLOW_UPS]

type Spec = Omit<HeartbeatSpec, 'input'>
type Ask = (verb: string, target: string, request: Call['request'], send: () => Promise<unknown>) => void

/** Makes the random requests that applications and operators would make, from outside any run. */
export class Workload {
  readonly #published = new Map<string, { spec: Spec; userId: string }>()
  #hasFlooded = false

  constructor(
    private readonly history: History,
    private readonly database: Database,
  ) {}

  /** Makes one random request, or sometimes several at once for the same id, to test that they apply in order. */
  act(caller: string, dispatcher: JobDispatcher): void {
    const { chance } = this.history
    const id = chance.pick(IDS)
    const ask: Ask = (verb, target, request, send) =>
      void this.history.call({ verb, id: target, request, caller, fromRun: false }, send)

    const schedule = () => {
      const { spec, userId } = this.#publication(FOLLOW_UPS.includes(id) ? chance.pick(TIMERS) : id)
      const input = this.#input(userId, spec.budget?.runs)
      const request = { ...spec, input }
      ask('schedule', spec.id, request, () => dispatcher.scheduleHeartbeat(request, userId, { scope: input.scope }))
    }
    const enqueue = (job = chance.pick(ENQUEUED), userId = chance.pick(USERS), conversations = CONVERSATIONS) => {
      const input = this.#input(userId, /fan|saga/.test(job) ? chance.maybe(0.6, chance.between(1, 8)) : undefined)
      const options = {
        ...{ userId: input.userId, scope: input.scope, after: chance.maybe(0.4, chance.between(0, 5000)) },
        budget: input.budget && { runs: input.budget },
        conversationId: /leaf|brief|metered|saga/.test(job) ? chance.pick(conversations) : undefined,
      }
      ask('enqueue', job, { input, ...options }, () => dispatcher.enqueue(job, input, options))
    }
    const burst = () => {
      for (let count = chance.between(1, 6); count > 0; count--) enqueue()
    }
    const backlog = () => {
      // A few histories have one that is too long for the note of its key.
      const isFlood = !this.#hasFlooded && chance.happens(0.12)
      this.#hasFlooded ||= isFlood
      for (let count = isFlood ? 22 : chance.between(3, 7); count > 0; count--)
        enqueue('metered', isFlood ? USERS[0] : undefined, [undefined])
    }
    const onHeartbeat = (verb: string) => () => ask(verb, id, undefined, () => dispatcher[`${verb}Heartbeat`](id))
    const setCalendar = () => {
      const dates = chance.happens(0.4) ? [localOf(this.history.timeline.now + chance.pick([0, 20_000]))[0]] : []
      ask('setCalendar', CALENDAR, undefined, () => dispatcher.setCalendar(CALENDAR, dates))
    }
    const control = () => this.#control(ask, dispatcher)
    const send = () => this.#send(ask, dispatcher)

    const actions = [schedule, schedule, schedule, schedule, schedule, enqueue, enqueue, burst, backlog]
    actions.push(
      control,
      control,
      control,
      control,
      () => enqueue('saga'),
      () => enqueue('fan'),
      send,
      send,
      send,
      setCalendar,
    )
    actions.push(...['cancel', 'pause', 'resume', 'resume', 'trigger'].map(onHeartbeat))
    do chance.pick(actions)()
    while (chance.happens(0.3))
  }

  /** Sends a saga a few messages. Some are sent twice under one key, as after a double click. */
  #send(ask: Ask, dispatcher: JobDispatcher): void {
    const { chance, calls } = this.history
    const sagas = this.database.runs.filter(({ job }) => job === 'saga')
    const { id } = chance.pick(sagas.filter(({ endedAt }) => !endedAt)) ?? chance.pick(sagas) ?? {}
    for (let count = id ? chance.between(1, 3) : 0; count > 0; count--) {
      const [name, tag] = [chance.pick(MESSAGES), `message ${calls.length}`]
      const idempotencyKey = chance.maybe(0.3, tag)
      for (let copies = idempotencyKey ? 2 : 1; copies > 0; copies--)
        ask('send', id, undefined, () => dispatcher.send(id, name, tag, { idempotencyKey }))
    }
  }

  /** Does what an operator does to runs and jobs. Most requests name a run or job that is in the state they expect. */
  #control(ask: Ask, dispatcher: JobDispatcher): void {
    const { chance } = this.history
    const { runs, commits } = this.database
    const runIn = (state: string) => chance.pick(runs.filter((run) => run.state === state)) ?? chance.pick(runs)
    const [open, failed] = [runIn(chance.pick(['pending', 'running', 'running'])), runIn('failed')]
    if (!open) return
    const paused = [...commits.at(-1).jobs.values()].find((job) => job.paused)?.id
    const job = chance.pick([open.job, chance.pick(JOBS)])
    const filter = chance.pick([{}, { job: failed.job }, { userId: failed.userId }])
    const { userId, workflowId } = chance.pick([open, open, failed])
    const abort = chance.happens(0.5)
    const on = (verb: string, target: string, send: () => Promise<unknown>) => () => ask(verb, target, undefined, send)
    const cancelRun = on('cancelRun', open.id, () => dispatcher.cancelRun(open.id))
    const retry = on('retry', failed.id, () => dispatcher.retryRun(failed.id))
    const switchJob = paused
      ? on('resumeJob', paused, () => dispatcher.resumeJob(paused))
      : on('pauseJob', job, () => dispatcher.pauseJob(job))
    chance.pick([
      ...[cancelRun, cancelRun, cancelRun, cancelRun, switchJob, switchJob, switchJob, switchJob],
      on('resumeJob', job, () => dispatcher.resumeJob(job, { liftHolds: true })),
      ...[retry, retry],
      on('discard', failed.id, () => dispatcher.discardRun(failed.id)),
      on('retryRuns', JSON.stringify(filter), () => dispatcher.retryRuns(filter)),
      on('discardRuns', JSON.stringify(filter), () => dispatcher.discardRuns(filter)),
      on('removeUser', userId, () => dispatcher.removeUser(userId, { abort })),
      on('cancelWorkflow', workflowId, () => dispatcher.cancelWorkflow(workflowId, { abort })),
    ])()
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
      return {
        id,
        job: 'agent',
        ...start,
        recurrence,
        budget: { runs: AGENTS[id] },
        window: chance.maybe(0.25, chooseWindow(chance, timeline.now)),
      }
    }
    const job = chance.pick(['leaf', 'leaf', 'leaf', 'brief', 'scarce', 'scarce', 'metered', 'fan', 'undeclared'])
    const window = chance.maybe(0.35, chooseWindow(chance, timeline.now))
    const policies = {
      window,
      overlap: chance.pick([undefined, 'skip', 'wait', 'allow'] as const),
      maxLateness: chance.maybe(0.25, chance.between(200, 5000)),
      // A window changes the offset from one fire to the next, which the model of occurrences does not follow.
      spread: chance.maybe(window ? 0 : 0.2, chance.between(1, 3000)),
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
