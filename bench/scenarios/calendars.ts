import { MINUTE, SECOND } from '../../events/contract/time.ts'
import { JobDispatcher, Recurrence } from '../../index.ts'
import { type HeartContender, heart } from '../contenders.ts'
import { medianOf, ratio, worstOf } from '../figures.ts'
import { BATCH, burst, finish, runBatch, send, steady } from '../measures.ts'
import { CALENDAR, JOB, type Kind } from '../processes/workload.ts'
import type { Scenario, Stage } from '../stage.ts'

/** The dates of the calendar lie long after any benchmark. */
const HOLIDAYS = Array.from({ length: 30 }, (_, index) => `${2100 + index}-12-25`)
const LATE_LIMIT = { atMost: 200 }

async function operatorOf(stage: Stage, { serveOptions }: HeartContender): Promise<JobDispatcher> {
  const dispatcher = stage.keep(new JobDispatcher({ nats: serveOptions.url, requestTimeout: '1m' }))
  await dispatcher.start()
  await dispatcher.setCalendar(CALENDAR, HOLIDAYS)
  return dispatcher
}

export const rules: Scenario = {
  name: 'rules',
  title: '100,000 heartbeats in 40 zones, due together: rules, and crons with a window',
  async run(stage) {
    const entrants: { kind: Kind; contender: HeartContender }[] = []
    for (const kind of ['cron', 'rule', 'windowed'] as const) {
      const contender = await heart(stage, { name: kind })
      await operatorOf(stage, contender)
      entrants.push({ kind, contender })
    }
    const rates = await stage.rounds(entrants, async ({ kind, contender }, isWarmUp) => {
      if (!isWarmUp) return (await burst(contender, stage.scaled(100_000), kind)).runRate
      // Heartbeats for the minute that has already begun fire at once, with no wait for the next.
      const count = stage.scaled(BATCH)
      await contender.worker.call('expect', count)
      const rate = await send(contender, { count, kind, due: Math.floor(Date.now() / MINUTE) * MINUTE, over: 0 })
      contender.msPerSchedule = SECOND / rate
      await finish(contender, count)
      return rate
    })
    const labels = ['Crons', 'Rules, each with a start of its own', 'Crons with a window and a calendar']
    const [crons, ruled, windowed] = entrants.map((entrant, index) =>
      medianOf(labels[index] ?? '', rates(entrant), '/s'),
    )
    if (!crons || !ruled || !windowed) return []
    return [
      crons,
      ruled,
      windowed,
      ratio('Rules ÷ crons', ruled, crons, { atLeast: 0.5 }),
      ratio('With a window ÷ without', windowed, crons, { atLeast: 0.8 }),
    ]
  },
}

export const calendarUpkeep: Scenario = {
  name: 'calendar-upkeep',
  title: 'The worst lateness of 200 runs a second, while rules are refused or a calendar is changed',
  async run(stage) {
    const contender = await heart(stage)
    const operator = await operatorOf(stage, contender)
    const due = Math.ceil(Date.now() / MINUTE + 12 * 60) * MINUTE
    await send(contender, { count: stage.scaled(100_000), kind: 'windowed', due, over: 0 })
    const aroundDue = [-1, 0, 1].map((days) => new Date(due + days * 24 * 60 * MINUTE).toISOString().slice(0, 10))
    const changeTimes: number[] = []
    let serial = 0

    // Each has BY parts of its own, so that none is answered from a cache.
    async function refuseRules(): Promise<void> {
      const refusals = ['DAILY', 'MONTHLY', 'YEARLY'].map(async (frequency) => {
        const rrule = `FREQ=${frequency};BYMONTH=2;BYMONTHDAY=30;BYHOUR=1,2;BYSETPOS=${++serial}`
        const spec = { id: 'never', job: JOB, recurrence: Recurrence.Rule(rrule, { start: '2027-01-01' }) }
        const outcome = await operator.scheduleHeartbeat(spec, 'ann').catch(String)
        if (!String(outcome).includes('never matches')) throw new Error(`${rrule} was not refused as it should be.`)
      })
      await Promise.all(refusals)
    }
    // Each change moves every heartbeat.
    async function changeCalendar(): Promise<void> {
      const start = performance.now()
      await operator.setCalendar(CALENDAR, changeTimes.length % 2 ? HOLIDAYS : [...HOLIDAYS, ...aroundDue])
      changeTimes.push(performance.now() - start)
    }
    const nothing = async (): Promise<void> => {}
    const worst = await stage.rounds([refuseRules, changeCalendar, nothing], async (meanwhile) => {
      const length = stage.scaled(meanwhile === changeCalendar ? 15 * SECOND : 5 * SECOND)
      return (await runBatch(contender, { ...steady(length), meanwhile })).lateness.max
    })
    return [
      worstOf('While three rules that never match are refused', worst(refuseRules), 'ms', LATE_LIMIT),
      worstOf('While the calendar of 100,000 heartbeats is changed', worst(changeCalendar), 'ms', LATE_LIMIT),
      worstOf('While nothing else happens', worst(nothing), 'ms'),
      medianOf('Until `setCalendar` resolves', changeTimes.slice(1), 'ms'),
    ]
  },
}
