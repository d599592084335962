import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { open } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { pino } from 'pino'
import { expect, onTestFinished, test, vi } from 'vitest'
import { JsonLinesAudit } from '../../index.ts'
import { testHeart } from '../../testing.ts'
import { Recorder } from '../support/recorder.ts'
import { freshSqlitePath } from '../support/stores.ts'

async function auditKit(heart = {}) {
  const logged = []
  const logger = pino({}, { write: (line) => logged.push(JSON.parse(line)) })
  const kit = await testHeart({ now: '2027-01-04T10:00:00Z', heart, logger })
  onTestFinished(kit.stop)
  const path = join(dirname(freshSqlitePath()), 'audit.jsonl')
  return {
    ...kit,
    path,
    logged,
    publish: (id = 'a') => kit.dispatcher.scheduleHeartbeat({ id, job: 'work', input: 's3cret', after: '1y' }, 'ann'),
    /** Attaches a sink until it has caught up. */
    async drain(sink) {
      await sink.attach(kit.dispatcher, { durable: 'audit' })
      await sink.detach()
    },
  }
}

const linesOf = (path) => readFileSync(path, 'utf8').split('\n').slice(0, -1)
const recordsOf = (path) => linesOf(path).map((line) => JSON.parse(line))

test('it appends one line for each event, across restarts, and leaves inputs out', async () => {
  const { path, publish, drain } = await auditKit()
  const id = 'two\nlines'
  for (let start = 0; start < 2; start++) {
    await publish(id)
    await drain(new JsonLinesAudit(path))
  }

  expect(recordsOf(path)).toMatchObject([
    { seq: 1, type: 'HeartbeatRequested', heartbeatId: id, at: '2027-01-04T10:00:00.000Z', by: { userId: 'ann' } },
    { seq: 2, type: 'HeartbeatScheduled' },
    { seq: 3, type: 'HeartbeatRequested' },
    { seq: 4, type: 'HeartbeatRebound' },
  ])
  expect(readFileSync(path, 'utf8')).not.toContain('s3cret')
})

test('it writes inputs when asked to', async () => {
  const { path, publish, drain } = await auditKit()
  await publish()
  await drain(new JsonLinesAudit(path, { includeInputs: true }))
  expect(recordsOf(path)).toMatchObject(Array(2).fill({ heartbeat: { input: 's3cret' } }))
})

test('its cursor does not move while the file cannot be synced', async () => {
  const { path, dispatcher, publish, drain } = await auditKit()
  writeFileSync(path, '{}\n')
  const file = await open(path)
  await file.close()
  const sync = vi.spyOn(Object.getPrototypeOf(file), 'sync').mockRejectedValue(new Error('EIO'))
  onTestFinished(() => sync.mockRestore())
  await publish()

  const audit = new JsonLinesAudit(path)
  await audit.attach(dispatcher, { durable: 'audit' })
  await expect(audit.detach()).rejects.toThrow('EIO')
  sync.mockRestore()
  await audit.flush()

  const heir = new Recorder()
  await drain(heir)
  expect(recordsOf(path).at(-1)).toMatchObject({ seq: 2 })
  expect(heir.heard).toEqual([1, 2])
})

test('it loses nothing while its file cannot be opened', async () => {
  const { path, dispatcher, publish, logged } = await auditKit()
  const nested = join(path, 'audit.jsonl')
  await new JsonLinesAudit(nested).attach(dispatcher, { durable: 'audit' })
  await publish()
  await expect.poll(() => logged).toContainEqual(expect.objectContaining({ level: 50, sink: 'audit' }))

  mkdirSync(path)

  await expect.poll(() => recordsOf(nested)).toMatchObject([{ seq: 1 }, { seq: 2 }])
  await dispatcher.stop()
})

test('half a line from a crash does not swallow the next, and a gap has a line of its own', async () => {
  const { path, publish, drain, advance } = await auditKit({ retention: { events: '1h' } })
  await publish()
  await drain(new Recorder())
  await publish()
  await advance('2h')
  writeFileSync(path, '{"type":"Heartb')

  await drain(new JsonLinesAudit(path))

  expect(linesOf(path)).toEqual(['{"type":"Heartb', '{"type":"Gap","from":3,"to":4}'])
})

test('an empty path and an unknown option are refused by name', () => {
  expect(() => new JsonLinesAudit('')).toThrow(/path/)
  expect(() => new JsonLinesAudit('audit.jsonl', { inputs: true })).toThrow(/inputs/)
})
