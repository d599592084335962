import { describe, expect, test } from 'vitest'
import { createDashboard } from '../../index.ts'
import { everywhere, type Setting, World } from '../support/world.ts'
import { heartOptions, kindOf, START, seriesOf } from './recording.ts'
import { type Exchange, faultsOfEvent, faultsOfReply, replay, surface, verbs } from './replay.ts'

async function replayed(setting: Setting) {
  const world = await World.create(setting, { now: START })
  await world.heart(heartOptions)
  const dispatcher = await world.dispatcher()
  const dashboard = createDashboard(dispatcher)
  const scrape = async () => (await dashboard.fetch(new Request('http://localhost/metrics'))).text()
  await scrape()
  return { ...(await replay(world, dispatcher)), metrics: await scrape() }
}

/** What the release's dispatcher and worker decide by in a reply. */
function gistOf({ ok, error, alone, outcome, state, known, lost, held, refusal, lease, runs }) {
  const leased = lease !== undefined && runs.map(({ job, attempt, caution }) => ({ job, attempt, caution }))
  return { ok, code: (error ?? refusal)?.code, alone, outcome, state, known, lost: lost?.length, held, leased }
}

/** The path of every field in a value, such as `admin.listRuns.runs.error.message`. */
function fieldsOf(value: unknown, path: string): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => fieldsOf(item, path))
  if (typeof value !== 'object' || value === null) return [path]
  return Object.entries(value).flatMap(([key, item]) => fieldsOf(item, `${path}.${key}`))
}

function missing(wanted: string[], present: string[]): string[] {
  const found = new Set(present)
  return [...new Set(wanted)].filter((one) => !found.has(one))
}

test.each(everywhere)(
  'the requests of release 0.1 get answers that it understands, on $bus and $store',
  async (setting) => {
    const { exchanges, events, metrics } = await replayed(setting)
    const gists = (side: 'recorded' | 'reply') =>
      exchanges.map((one) => ({ line: one.line, verb: one.verb, ...gistOf(one[side]) }))
    const fields = (side: 'recorded' | 'reply') => exchanges.flatMap((one) => fieldsOf(one[side], one.verb))

    expect(gists('reply')).toEqual(gists('recorded'))
    expect(exchanges.flatMap(faultsOfReply)).toEqual([])
    expect(events.flatMap(faultsOfEvent)).toEqual([])
    expect(missing(fields('recorded'), fields('reply')), 'Fields that replies have lost').toEqual([])
    expect(missing(surface.eventKinds, events.map(kindOf)), 'Events that are no longer sent').toEqual([])
    expect(missing(surface.metrics, seriesOf(metrics)), 'Metrics that are gone').toEqual([])
  },
)

describe('the recording and the schemas of release 0.1', () => {
  test('cover every verb and every type of event', async () => {
    const { exchanges, events } = await replayed(everywhere[0])

    expect(
      missing(
        verbs,
        exchanges.flatMap(({ verb, reply }) => (reply.ok ? verb : [])),
      ),
    ).toEqual([])
    expect(
      missing(
        surface.eventTypes,
        events.map(({ type }) => type),
      ),
    ).toEqual([])
  })

  test('reject a new value, a new type in a history and a lost field, but accept a new field', async () => {
    const { exchanges, events } = await replayed(everywhere[0])
    const faultsAfter = (from: string | RegExp, to: string) => {
      const changed = <Value>(value: Value): Value => JSON.parse(JSON.stringify(value).replaceAll(from, to))
      const unreadable = changed<Exchange[]>(exchanges).filter((one) => faultsOfReply(one).length)
      return [
        ...unreadable.map(({ verb }) => verb),
        ...changed(events)
          .filter((one) => faultsOfEvent(one).length)
          .map(kindOf),
      ]
    }

    expect(faultsAfter('"state":"pending"', '"state":"waiting"')).toEqual(
      expect.arrayContaining(['work.settle', 'admin.listRuns']),
    )
    expect(faultsAfter('"reason":"missed"', '"reason":"outage"')).toEqual(
      expect.arrayContaining(['admin.explain', 'log.read', 'HeartbeatSkipped outage']),
    )
    expect(faultsAfter('"code":"UNKNOWN_JOB"', '"code":"NO_SUCH_JOB"')).toContain('admin.enqueue')
    expect(faultsAfter('"HeartbeatResumed"', '"HeartbeatWoken"')).toEqual(['admin.explain'])
    expect(faultsAfter('"retryAt"', '"nextAt"')).toContain('JobRetrying error')
    expect(faultsAfter('"message":', '"hint":"new","message":')).toEqual([])
  })
})
