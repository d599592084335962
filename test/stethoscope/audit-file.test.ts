import { readFileSync, renameSync, statSync, truncateSync, writeFileSync } from 'node:fs'
import { open } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { pino } from 'pino'
import { expect, onTestFinished, test, vi } from 'vitest'
import { JobDispatcher, JsonLinesAudit } from '../../index.ts'
import { range } from '../support/recorder.ts'
import { freshSqlitePath } from '../support/stores.ts'

const seqsIn = (path: string) =>
  readFileSync(path, 'utf8')
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line).seq)

/** An audit whose file already holds the event 0. `emit` adds events to the log. */
async function auditing() {
  const dispatcher = new JobDispatcher({ logger: pino({ level: 'silent' }) })
  await dispatcher.start()
  onTestFinished(() => dispatcher.stop())
  const path = join(dirname(freshSqlitePath()), 'audit.jsonl')
  writeFileSync(path, '{"seq":0}\n')
  const { size } = statSync(path)
  const file = await open(path)
  await file.close()
  const sync = vi.spyOn(Object.getPrototypeOf(file), 'sync')
  const append = vi.spyOn(Object.getPrototypeOf(file), 'appendFile')
  onTestFinished(() => {
    for (const spy of [sync, append]) spy.mockRestore()
  })
  return {
    dispatcher,
    path,
    audit: new JsonLinesAudit(path),
    emit: (count: number) => Promise.all(range(1, count).map(() => dispatcher.cancelHeartbeat('h'))),
    /** As on Linux: the data is thrown away, the failure is reported once, and the next sync succeeds. */
    failNextSync: () =>
      sync.mockImplementationOnce(async () => {
        truncateSync(path, size)
        throw new Error('EIO')
      }),
    /** Fails the nth append from now. */
    failAppend(nth: number) {
      for (let before = 1; before < nth; before++) append.mockImplementationOnce(Object.getPrototypeOf(file).writeFile)
      append.mockRejectedValueOnce(new Error('ENOSPC'))
    },
  }
}

test.each([
  { when: 'once', syncs: 1 },
  { when: 'twice', syncs: 2 },
  { when: 'after a write has failed', syncs: 1, append: 3 },
  { when: 'and so does the first try to write them again', syncs: 1, append: 4 },
])('a durable audit loses no event when a sync fails $when', async ({ syncs, append }) => {
  const { dispatcher, path, audit, emit, failNextSync, failAppend } = await auditing()
  await emit(3)
  for (const _ of range(1, syncs)) failNextSync()
  if (append) failAppend(append)

  await audit.attach(dispatcher, { durable: 'audit' })

  const sinks = async () => (await dispatcher.service.client.call('admin.status', {})).sinks
  await expect.poll(sinks).toMatchObject([{ lag: 0 }])
  expect(seqsIn(path)).toEqual([0, 1, 2, 3])
})

test('an audit that is not durable is rotated by renaming its file and calling flush', async () => {
  const { dispatcher, path, audit, emit } = await auditing()
  await audit.attach(dispatcher)
  await emit(1)
  await expect.poll(() => seqsIn(path)).toEqual([0, 1])

  renameSync(path, `${path}.1`)
  await audit.flush()
  await emit(1)
  await audit.detach()

  expect([seqsIn(`${path}.1`), seqsIn(path)]).toEqual([[0, 1], [2]])
})

test('flush may be called while an event is being written', async () => {
  const { path, audit } = await auditing()

  await Promise.all([audit.onEvent({ seq: 1 }), audit.flush().then(() => expect(seqsIn(path)).toEqual([0, 1]))])
})
