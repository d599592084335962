import { type Context, Hono } from 'hono'
import { z } from 'zod'
import type { Client } from '../events/client/client.ts'
import { HeartError, quote, validate } from '../events/contract/errors.ts'
import { heartbeatFilter, listHeartbeats, lookup, nothing, runFilter } from '../events/contract/requests.ts'
import { COUNT_CAP } from '../events/contract/status.ts'
import { MINUTE } from '../events/contract/time.ts'
import { followClearing } from '../jobs/publishing/clearing.ts'
import { type EventStreams, streamFilter } from './event-streams.ts'
import { heartbeatRow, historyRow, runRow } from './rows.ts'

const PAGE_SIZE = 50
const UPCOMING_SHOWN = 8
const FAILURES_SHOWN = 4

const wholeNumber = z
  .string()
  .regex(/^\d{1,15}$/, 'must be a whole number')
  .transform(Number)
const { cursor } = listHeartbeats.shape

/** Makes the handler of a GET route, which validates the query string against `query` and then calls `answer`. */
function readRoute<Schema extends z.ZodType, Result extends object>(
  query: Schema,
  answer: (client: Client, query: z.output<Schema>) => Promise<Result>,
): (client: Client, query: unknown) => Promise<Result> {
  return (client, given) => answer(client, validate(query, given, 'query'))
}

/**
 * The handlers of `GET /api/<name>`. Ids go in the query string, because a URL path cannot carry an id such as "..".
 */
const reads = {
  status: readRoute(nothing, async (client) => ({ ...(await client.call('admin.status', {})), countCap: COUNT_CAP })),
  overview: readRoute(
    z.strictObject({ minutes: wholeNumber.pipe(z.int().min(1).max(1440)).default(60) }),
    async (client, query) => {
      const now = client.clock.now()
      const [activity, upcoming, failed] = await Promise.all([
        client.call('admin.activity', { since: new Date(now - query.minutes * MINUTE) }),
        client.call('admin.upcoming', { limit: UPCOMING_SHOWN }),
        client.call('admin.listRuns', { state: 'failed', newestFirst: true, limit: FAILURES_SHOWN }),
      ])
      return {
        now: new Date(now),
        minutes: activity.minutes,
        upcoming: upcoming.heartbeats.map(heartbeatRow),
        failed: failed.runs.map(runRow),
      }
    },
  ),
  heartbeats: readRoute(heartbeatFilter.extend({ cursor }), async (client, query) => {
    const page = await client.call('admin.listHeartbeats', { ...query, newestFirst: true, limit: PAGE_SIZE })
    return { rows: page.heartbeats.map(heartbeatRow), cursor: page.cursor }
  }),
  heartbeat: readRoute(lookup.extend({ before: wholeNumber.optional() }), async (client, query) => {
    const [{ heartbeat, history, before }, { coming = [] }] = await Promise.all([
      client.call('admin.explain', { ...query, limit: PAGE_SIZE }),
      client.call('admin.getHeartbeat', { id: query.id }),
    ])
    if (!heartbeat && !history.length && query.before === undefined) throw notFound('heartbeat', query.id)
    return {
      heartbeat: heartbeat && {
        ...heartbeatRow(heartbeat),
        input: heartbeat.input,
        coming: heartbeat.state === 'active' ? coming : [],
      },
      history: history.map(historyRow).reverse(),
      before,
    }
  }),
  runs: readRoute(runFilter.extend({ cursor }), async (client, query) => {
    const page = await client.call('admin.listRuns', { ...query, newestFirst: true, limit: PAGE_SIZE })
    return { rows: page.runs.map(runRow), cursor: page.cursor }
  }),
  run: readRoute(lookup, async (client, { id }) => {
    const { run } = await client.call('admin.getRun', { id })
    if (!run) throw notFound('run', id)
    return { run }
  }),
  workflow: readRoute(lookup, (client, { id }) => client.call('admin.getWorkflow', { id })),
}
/** The reply of each GET route, by name. The page takes its types from here. */
export type Reads = { [Name in keyof typeof reads]: Awaited<ReturnType<(typeof reads)[Name]>> }

/** The names in `POST /api/<name>?id=`. Each sends the Heart the request `admin.<name>`. */
const actions = ['pause', 'resume', 'trigger', 'cancel', 'retry', 'cancelWorkflow'] as const
export type Action = (typeof actions)[number]

function act(client: Client, action: Action, id: string): Promise<object> {
  if (action !== 'cancelWorkflow') return client.call(`admin.${action}`, { id }, { key: id })
  return followClearing(client, () => client.call('admin.cancelWorkflow', { id, inBatches: true }))
}

function notFound(kind: string, id: string): HeartError {
  return new HeartError('NOT_FOUND', `There is no ${kind} ${quote(id)}. Retention may have removed it.`)
}

/**
 * The query string as an object. A repeated field becomes an array, which every schema rejects, so `?id=a&id=b` is an
 * error instead of a silent choice between two ids.
 */
function queryOf({ req }: Context): unknown {
  const params = new URL(req.url).searchParams
  return Object.fromEntries(
    [...params].map(([key, value]) => [key, params.getAll(key).length > 1 ? params.getAll(key) : value]),
  )
}

/** The `/api` routes that the page uses: its data, its actions and its event stream. */
export function api(client: () => Client, streams: EventStreams, readOnly: boolean): Hono {
  const app = new Hono()
  for (const [name, answer] of Object.entries(reads)) {
    app.get(`/${name}`, async (context) => Response.json({ ok: true, ...(await answer(client(), queryOf(context))) }))
  }
  for (const action of actions) {
    app.post(`/${action}`, async (context) => {
      if (readOnly) throw new HeartError('FORBIDDEN', 'This dashboard is read-only. Use the `heart` command to act.')
      const { id } = validate(lookup, queryOf(context), 'query')
      return Response.json({ ok: true, ...(await act(client(), action, id)) })
    })
  }
  return app.get('/events', async (context) => {
    const filter = validate(streamFilter, queryOf(context), 'query')
    // Open no stream for a HEAD request: its body is dropped unread, so nothing would ever close the stream.
    const stream = context.req.method === 'HEAD' ? null : await streams.open(filter, context.req.raw.signal)
    return new Response(stream, { headers: { 'content-type': 'text/event-stream', 'x-accel-buffering': 'no' } })
  })
}
