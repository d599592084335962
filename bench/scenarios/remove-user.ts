import { setTimeout as sleep } from 'node:timers/promises'
import { MINUTE, SECOND } from '../../events/contract/time.ts'
import { deploy } from '../deployment.ts'
import { mishaps } from '../figures.ts'
import { STEADY_RATE, sleepUntil, steady } from '../measures.ts'
import { countRuns } from '../processes/stored-runs.ts'
import { JOB } from '../processes/workload.ts'
import { sharing } from './groups.ts'

/** The job of the removed user's runs. No worker serves it, so they all wait. */
const UNSERVED = 'unserved'
const STILL_WAITING = `state = 'pending' AND job = '${UNSERVED}'`
const USER = 'leaver'
const CHECK_EVERY = 250
const WARM_UP = SECOND
/** How long due work is still watched after the last run has been cleared. */
const AFTERMATH = SECOND

export const removeUser = sharing({
  name: 'remove-user',
  title: 'Due work at 200 a second, during `removeUser` of 100,000 runs',
  async run(stage, newStore) {
    const store = await newStore()
    const { application } = await deploy(stage, { name: 'Heart', store, jobs: [{ name: JOB }, { name: UNSERVED }] })
    await application.call('enqueue', UNSERVED, stage.scaled(100_000), USER)
    await application.call('startWorkers', 1, stage.settings.concurrency, [JOB])

    const before = stage.scaled(3 * SECOND, 500)
    const patience = stage.scaled(MINUTE, 5 * SECOND)
    const over = WARM_UP + before + patience + AFTERMATH
    const { count } = steady(over)
    // Allow a third of a millisecond to schedule each one.
    const first = Math.ceil(Date.now() + SECOND + count / 3)
    // One user's runs start in order, so that counting starts tells whether all that were due by some time have started.
    await application.call('schedule', JOB, { count, kind: 'once', users: 1, due: first, over })
    await sleepUntil(first + WARM_UP)
    const watchedFrom = Date.now()
    await sleep(before)

    const calledAt = Date.now()
    const wasAnswered = await application.call('removeUser', USER)
    const answeredAt = Date.now()
    // The Heart may answer before it has cleared every run, so watch the store itself.
    while (Date.now() < calledAt + patience && (await countRuns(store, STILL_WAITING, 1))) await sleep(CHECK_EVERY)
    const clearedAt = Date.now()
    const dueByEnd = Math.ceil(((clearedAt + AFTERMATH - first) * STEADY_RATE) / SECOND)
    await application.call('waitForStarts', Math.min(count, dueByEnd), MINUTE)

    const starts = (await application.call('takeStarts')).filter(({ due }) => due >= watchedFrom)
    const latest = (some: typeof starts): number => Math.max(...some.map(({ due, at }) => at - due))
    return [
      {
        label: 'Worst lateness meanwhile',
        value: latest(starts.filter(({ at }) => at >= calledAt)),
        unit: 'ms',
        target: { atMost: 200 },
      },
      { label: 'Worst lateness before', value: latest(starts.filter(({ at }) => at < calledAt)), unit: 'ms' },
      { label: 'Until the call returned', value: answeredAt - calledAt, unit: 'ms' },
      { label: 'Until the runs were cleared', value: clearedAt - calledAt, unit: 'ms' },
      mishaps('Calls that ended in `HEART_UNAVAILABLE`', wasAnswered ? 0 : 1),
      mishaps('Runs that were never cleared', await countRuns(store, STILL_WAITING)),
    ]
  },
})
