import { messageOf } from '../../events/contract/errors.ts'
import { MINUTE, SECOND } from '../../events/contract/time.ts'
import { eventsOf } from '../../heart/log/event-log.ts'
import { fromRow } from '../../heart/records/row-codec.ts'
import { type HeartbeatStore, type JobDispatcher, MemoryStore } from '../../index.ts'
import { Cluster } from './cluster.ts'
import { Database } from './database.ts'
import { History } from './history.ts'
import { checkInvariants } from './invariants/index.ts'
import { CALENDAR } from './windows.ts'
import { Workload } from './workload.ts'

const FAULT_SECONDS = 25
const LONGEST_DRAIN = 10 * MINUTE

interface Options {
  trace?: boolean
  /** An empty store that is not open. It is closed at the end. */
  store?: HeartbeatStore
}

/** Simulates one seed: runs the load under faults, lets all work finish without faults, then checks the invariants. */
export async function simulate(
  seed: number,
  { trace = false, store = new MemoryStore() }: Options = {},
): Promise<History> {
  const history = new History(seed, trace)
  const database = new Database(history, store)
  const cluster = new Cluster(history, database)
  await database.open()
  cluster.start()
  try {
    await runWithFaults(history, cluster)
    await drain(history, cluster)
  } catch (error) {
    history.violate('all recovers unattended', messageOf(error))
  }
  const rows = await contents(database).finally(() => store.close())
  checkInvariants({ history, commits: database.commits, saved: cluster.saved, slots: cluster.slots, ...rows })
  return history
}

async function runWithFaults(history: History, cluster: Cluster): Promise<void> {
  const { chance, timeline } = history
  const workload = new Workload(history, cluster.database)
  const act = () => {
    const [host, dispatcher] = chance.pick(cluster.dispatchers) ?? []
    host?.soon(() => workload.act(host.name, dispatcher))
  }
  const stepClock = () => {
    const by = chance.pick([-8000, -1500, 1500, 10_000, 90_000]) * chance.random()
    history.note('clock', () => `STEPS by ${Math.round(by)} ms`)
    timeline.stepClock(Math.round(by))
    history.clockSteps.push(timeline.elapsed)
    if (by > 0) history.trouble('clock step', undefined)
  }
  const stallStore = () => cluster.database.stall(chance.pick([chance.between(1000, 5000), history.nearLeaseEdge()]))
  // The faults last for two leases at least, and the same load is spread over that time.
  const seconds = Math.max(FAULT_SECONDS, (2 * history.settings.lease) / SECOND)
  for (let count = chance.between(25, 50); count > 0; count--) timeline.after(chance.between(0, seconds * SECOND), act)
  for (let second = 0; second < seconds; second++) {
    if (history.injects('clockStep')) timeline.after(chance.between(0, SECOND), stepClock)
    if (history.injects('storeStall')) timeline.after(chance.between(0, SECOND), stallStore)
    if (history.injects('redeploy')) timeline.after(chance.between(0, SECOND), () => cluster.redeploy())
    await timeline.advance(SECOND)
  }
}

/**
 * Turns the faults off and waits until no work is left. A recurring heartbeat would never finish, so each is paused
 * once its next occurrence is later than the end of the faults. Paused jobs are resumed, and a run that would wait for
 * ever is sent a message.
 */
async function drain(history: History, cluster: Cluster): Promise<void> {
  const { chance, timeline } = history
  history.healed = true
  history.note('world', () => 'HEALS')
  const healedAt = timeline.latest
  const ask = (verb: string, id: string, send: (dispatcher: JobDispatcher) => Promise<unknown>) => {
    const [host, dispatcher] = chance.pick(cluster.dispatchers) ?? []
    host?.soon(() => history.call({ verb, id, caller: host.name, fromRun: false }, () => send(dispatcher)))
  }
  let unfinished: string[] = []
  for (let waited = 0; waited < LONGEST_DRAIN; waited += SECOND) {
    await timeline.advance(SECOND)
    const [heartbeats, runs] = await Promise.all([cluster.database.rows('heartbeats'), cluster.database.rows('runs')])
    const active = heartbeats.filter(({ state }) => state === 'active').map((row) => fromRow('heartbeats', row))
    const head = cluster.database.commits.findLast(({ events }) => events.length)?.events.at(-1).seq ?? 0
    unfinished = [
      ...active.map(({ id }) => `heartbeat ${id} is active`),
      ...runs.filter(({ state }) => /pending|running/.test(state)).map(({ id, state }) => `run ${id} is ${state}`),
      ...(head && !cluster.saved.some(({ seq }) => seq === head) ? [`the sink has not saved event ${head}`] : []),
      ...(cluster.database.commits.at(-1)?.isRefiling ? ['runs are being filed again'] : []),
      ...(cluster.isStopping ? ['a process is stopping'] : []),
    ]
    if (!unfinished.length) return
    // A window that the clocks have passed may stay closed for hours.
    for (const { id, plan, nextFor, opensAt } of active)
      if ((plan.recurrence && nextFor > healedAt) || opensAt > timeline.now + MINUTE)
        ask('pause', id, (dispatcher) => dispatcher.pauseHeartbeat(id))
    for (const { id, paused } of cluster.database.commits.at(-1)?.jobs.values() ?? [])
      if (paused) ask('resumeJob', id, (dispatcher) => dispatcher.resumeJob(id))
    if (cluster.database.commits.at(-1)?.holidays.length)
      ask('setCalendar', CALENDAR, (dispatcher) => dispatcher.setCalendar(CALENDAR, []))
    for (const { id, suspended, waits } of cluster.database.runs) {
      const names = suspended && waits?.find((wait) => wait.names && !wait.until)?.names
      if (names) ask('send', id, (dispatcher) => dispatcher.send(id, names[0], `message after ${waited} ms`))
    }
  }
  throw new Error(`Ten minutes after the last fault, ${unfinished.slice(0, 5).join(', ')}.`)
}

async function contents(database: Database) {
  const removed = database.commits.flatMap((commit) => commit.removed)
  const stored = (await database.rows('runs')).map((row) => fromRow('runs', row))
  return {
    heartbeats: (await database.rows('heartbeats')).map((row) => fromRow('heartbeats', row)),
    runs: new Map([...removed, ...stored].map((run) => [run.id, run])),
    workflows: (await database.rows('workflows')).map((row) => fromRow('workflows', row)),
    log: (await database.rows('events')).flatMap(eventsOf),
  }
}
