import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtemp, readdir, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { stripVTControlCharacters } from 'node:util'
import Database from 'better-sqlite3'
import { expect, onTestFinished, test } from 'vitest'

async function newFolder(): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), 'heart-start-'))
  onTestFinished(() => rm(folder, { recursive: true }))
  return folder
}

/** `npm start` in a process group of its own, which a signal reaches whole, as one from a terminal does. */
async function npmStart(folder: string, port = '0') {
  const env = { ...process.env, PORT: port, npm_config_update_notifier: 'false' }
  const child = spawn('npm', ['start', '--', join(folder, 'examples.db')], { env, detached: true })
  let output = ''
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (output += text))
  let isRunning = true
  const closed = once(child, 'close').then(() => (isRunning = false))
  const said = () => stripVTControlCharacters(output)
  const signal = async (name: NodeJS.Signals) => {
    if (isRunning) process.kill(-child.pid, name)
    await closed
  }
  onTestFinished(() => signal('SIGKILL'))
  await expect.poll(said).toContain('The dashboard is at')
  return { said, signal, url: new URL(/http:\S+/.exec(said())[0]) }
}

function column(folder: string, sql: string): unknown[] {
  const db = new Database(join(folder, 'examples.db'))
  try {
    return db.prepare(sql).pluck().all()
  } finally {
    db.close()
  }
}

test('npm start fires heartbeats, stops on Ctrl-C, and carries on after that and after SIGKILL', async () => {
  const folder = await newFolder()
  const first = await npmStart(folder)
  await expect.poll(first.said).toContain('[digest] Bonjour, ann!')
  await expect.poll(first.said).toContain('[watchCase] Look 1')
  await first.signal('SIGINT')
  expect(first.said()).toContain('Stopped.')
  expect(first.said()).not.toMatch(/WARN|ERROR/)
  expect(await readdir(folder)).toEqual(['examples.db'])
  const closesAt = column(folder, "SELECT wake_at FROM heart_heartbeats WHERE id = 'close:standup'")
  expect(closesAt).toHaveLength(1)

  const second = await npmStart(folder)
  await expect.poll(second.said).toContain('[tick] Tick for')
  await second.signal('SIGKILL')

  const third = await npmStart(folder)
  const agentRuns = () => column(folder, "SELECT state FROM heart_runs WHERE job = 'watchCase'")
  await expect.poll(agentRuns).toContain('failed')
  const researchRuns = () => column(folder, "SELECT state FROM heart_runs WHERE job = 'research' ORDER BY position")
  await expect.poll(researchRuns).toEqual(['completed', 'failed'])
  const heard = () => column(folder, 'SELECT count(*) = (SELECT max(id) FROM heart_events) FROM audit')
  await expect.poll(heard).toEqual([1])
  await third.signal('SIGINT')

  // A run that the SIGKILL cut off after it had spent spends again, so the budget may last one turn less.
  const turns = column(folder, 'SELECT substr(text, 1, 6) FROM turns ORDER BY rowid')
  expect(turns).toEqual(['Look 1', 'Look 2', 'Look 3', 'Look 4'].slice(0, Math.max(3, turns.length)))
  expect(second.said() + third.said()).not.toContain('Look 1')
  expect(column(folder, "SELECT state FROM heart_runs WHERE job = 'digest'")).toContain('completed')
  expect(column(folder, "SELECT wake_at FROM heart_heartbeats WHERE id = 'close:standup'")).toEqual(closesAt)
})

test('a second copy, on the same file and asked for the same port, serves its dashboard on another', async () => {
  const folder = await newFolder()
  const first = await npmStart(folder)
  const second = await npmStart(folder, first.url.port)

  expect(second.url.port).not.toBe(first.url.port)
  for (const { url } of [first, second]) {
    expect(url.hostname).toBe('127.0.0.1')
    expect((await fetch(url)).headers.get('content-type')).toContain('text/html')
    expect((await fetch(new URL('readyz', url))).status).toBe(200)
  }
  for (const copy of [first, second]) {
    await copy.signal('SIGINT')
    expect(copy.said()).toContain('Stopped.')
  }
})
