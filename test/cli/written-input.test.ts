import { describe, expect, test } from 'vitest'
import { runHeart } from '../support/heart-process.ts'
import { freshSqlitePath } from '../support/stores.ts'
import { commandOn, jsonLines } from './deployment.ts'

const asInput = (lines: object[]) => ({ input: lines.map((line) => JSON.stringify(line)).join('\n') })
const base = { job: 'ping', userId: 'ann', runAt: '2099-03-01 08:00:00+00' }

describe('import', { tags: 'full' }, () => {
  test('reads null as absent, except in an input', async () => {
    const heart = commandOn('--store', freshSqlitePath())
    const nulls = { after: null, scope: null, conversationId: null, missed: null, until: null, maxFires: null }
    const lines = [
      { ...base, ...nulls, id: 'a', input: null, recurrence: null, budget: null },
      { ...base, id: 'b', input: { note: null }, recurrence: { every: null, cron: '@daily', timeZone: null } },
      { ...base, id: 'c', recurrence: { every: 'PT1H', cron: null }, budget: { runs: 3, cost: null } },
      { ...base, id: 'd', recurrence: { every: null, cron: null }, budget: { runs: null, cost: null } },
    ]
    expect(await heart.run(['import', '-'], asInput(lines))).toMatchObject({ code: 0, stderr: '' })
    const runAt = '2099-03-01T08:00:00+00:00'
    expect(jsonLines(await heart.text('export')).flatMap(({ record }) => record.plan ?? [])).toEqual([
      { runAt, input: null },
      { runAt, input: { note: null }, recurrence: { cron: '@daily', timeZone: 'UTC' } },
      { runAt, recurrence: { every: '1h' }, budget: { runs: 3 } },
      { runAt },
    ])
    const again = await heart.run(['import', '-'], asInput([{ ...base, id: 'd' }]))
    expect(again.stdout).toContain('1 already there')
  })

  test('reads null as absent in the lines of an export', async () => {
    const heart = commandOn('--store', freshSqlitePath())
    const owned = { job: 'ping', userId: 'ann', workflowId: 'w', scope: {}, damaged: null }
    const plan = { after: '1h', until: null, input: null }
    const times = { createdAt: 1, scheduledFor: 1, dueAt: 1, startedAt: null }
    const error = { message: 'boom', stack: null }
    const lines = [
      ['job', { id: 'ping', app: null, retry: { attempts: 2, backoff: null } }],
      ['note', { id: 'app:shop', value: { version: null, recurring: [] } }],
      ['workflow', { id: 'w', userId: 'ann', budget: null, spent: { runs: 0, cost: 0 } }],
      ['run', { ...owned, ...times, id: 'r', state: 'failed', attempts: 1, error, origin: { plan, fires: null } }],
      ['heartbeat', { ...owned, id: 'h', state: 'active', nextFor: 4e12, offset: null, plan }],
    ].map(([kind, record]) => ({ kind, format: 1, record }))
    expect(await heart.run(['import', '-'], asInput(lines))).toMatchObject({ code: 0, stderr: '' })
    expect((await heart.text('export')).match(/"\w+":null/g)).toEqual(['"input":null', '"input":null'])
  })

  test('refuses null for a required field, an unknown field or the value of a scope', async () => {
    const lines = [{ userId: null }, { runAt: null }, { untill: null }, { scope: { tenant: null } }]
    const { stderr } = await commandOn('--store', freshSqlitePath()).run(
      ['import', '-'],
      asInput(lines.map((line) => ({ ...base, id: 'a', ...line }))),
    )
    expect(stderr.trimEnd().split('\n')).toEqual(
      ['userId', 'Say when', 'untill', 'scope'].map((cause) => expect.stringContaining(cause)),
    )
  })
})

describe('flags', { tags: 'full' }, () => {
  test('take durations and instants in every form', async () => {
    const heart = commandOn('--store', freshSqlitePath())
    const [{ heartbeat }] = await heart.json(
      ...['schedule', 'h', '--job', 'ping', '--user', 'ann', '--force'],
      ...['--at', '2099-03-01t08:00:00+0100', '--every', '1 hour 30 minutes', '--max-lateness', 'PT15M'],
    )
    expect(heartbeat).toMatchObject({
      ...{ nextRunAt: '2099-03-01T07:00:00.000Z', recurrence: { every: '90m' }, maxLateness: '15m' },
    })
    const historySince = (since: string) => heart.json('explain', 'h', '--since', since)
    expect(await historySince('1h30m')).not.toEqual([])
    expect(await historySince('20990301T080000Z')).toEqual([])
  })

  test.each([
    [['explain', 'h', '--since', '1 month'], 'Give days'],
    [['explain', 'h', '--since', '2027-03-01 08:00'], 'with an offset'],
    [['schedule', 'h', '--every', '1M'], 'minutes or months'],
    [['next', 'CRON_TZ=Japan 0 9 * * *'], '--tz'],
  ])('%j is refused, naming the way', async (args, way) => {
    expect((await runHeart(args)).stderr).toContain(way)
  })

  test('next reads long names and a zone in lower case', async () => {
    const args = ['next', '0 9 * * Sunday', '--tz', 'utc', '--after', '2027-03-01 08:00:00+00', '--count', '1']
    expect((await runHeart(args)).stdout).toMatch(/^At 09:00, only on Sunday \(UTC\)\nSun 2027-03-07 09:00:00 UTC /)
  })
})
