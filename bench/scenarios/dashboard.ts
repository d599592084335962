import { setTimeout as sleep } from 'node:timers/promises'
import { SECOND } from '../../events/contract/time.ts'
import { freePort } from '../../test/support/server-process.ts'
import { medianOf } from '../figures.ts'
import { runBatch, steady, steadyLateness } from '../measures.ts'
import { JOB } from '../processes/workload.ts'
import type { Scenario } from '../stage.ts'
import { heartWithMillion } from './million.ts'

/**
 * Like the dashboard in a browser, `load` follows a listing's cursor until it has enough rows or reaches this limit.
 */
const MAX_LISTING_PAGES = 5
const ENOUGH_ROWS = 25
const PAUSE_BETWEEN_PAGES = 100

interface Reply {
  rows?: { id: string; workflowId: string }[]
  cursor?: string
}

async function read(url: string): Promise<Reply> {
  const response = await fetch(url)
  if (!response.ok) throw new Error(`${url} answered ${response.status}: ${await response.text()}`)
  return (await response.json()) as Reply
}

async function load(url: string): Promise<void> {
  let { rows = [], cursor } = await read(url)
  for (let pages = 1; cursor && pages < MAX_LISTING_PAGES && rows.length < ENOUGH_ROWS; pages++) {
    const next = await read(`${url}&cursor=${encodeURIComponent(cursor)}`)
    rows = rows.concat(next.rows ?? [])
    cursor = next.cursor
  }
}

/** Each dashboard page's name, and the API routes that the page reads besides `status`. */
async function pagesAt(api: string): Promise<[string, string[]][]> {
  const [heartbeat] = (await read(`${api}/heartbeats`)).rows ?? []
  const [run] = (await read(`${api}/runs`)).rows ?? []
  if (!heartbeat || !run) throw new Error('The dashboard lists no heartbeat, or no run.')
  const { workflowId } = run
  return [
    ['Overview', ['overview?minutes=1440']],
    ['Heartbeats', ['heartbeats?']],
    ['Heartbeats of a user and job', [`heartbeats?userId=user7&job=${JOB}`]],
    ['Heartbeats by the start of their id', ['heartbeats?idPrefix=reminder-user7-a']],
    ['Heartbeats, when nothing matches', [`heartbeats?userId=user7&job=${JOB}&idPrefix=reminder-user8`]],
    ['One heartbeat', [`heartbeat?id=${heartbeat.id}`]],
    ['Runs', ['runs?state=completed']],
    ['One run', [`run?id=${run.id}`]],
    [
      'A workflow',
      [`workflow?id=${workflowId}`, `heartbeats?workflowId=${workflowId}`, `runs?workflowId=${workflowId}`],
    ],
  ]
}

export const dashboard: Scenario = {
  name: 'dashboard',
  title: "The dashboard's data, with a million heartbeats",
  async run(stage) {
    const address = `127.0.0.1:${await freePort()}`
    const api = `http://${address}/api`
    const contender = await heartWithMillion(stage, ['--http', address])
    await steadyLateness(stage, contender, true)
    const pages = await pagesAt(api)

    async function open([, routes]: [string, string[]]): Promise<number> {
      const start = performance.now()
      await Promise.all(['status', ...routes].map((route) => load(`${api}/${route}`)))
      return performance.now() - start
    }
    const times = await stage.rounds(pages, open)

    const length = stage.scaled(3 * SECOND)
    async function browse(): Promise<void> {
      const end = Date.now() + length
      while (Date.now() < end) for (const page of pages) await open(page).then(() => sleep(PAUSE_BETWEEN_PAGES))
    }
    const p99 = await stage.rounds([browse, undefined], async (meanwhile, isWarmUp) =>
      isWarmUp ? 0 : (await runBatch(contender, { ...steady(length), meanwhile })).lateness.p99,
    )
    return [
      ...pages.map((page) => medianOf(page[0], times(page), 'ms', { atMost: 200 })),
      medianOf('p99 lateness while someone browses', p99(browse), 'ms', { atMost: 50 }),
      medianOf('p99 lateness while nobody does', p99(undefined), 'ms'),
    ]
  },
}
