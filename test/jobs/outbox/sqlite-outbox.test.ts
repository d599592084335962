import { relative } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import Database from 'better-sqlite3'
import { expect, test, vi } from 'vitest'
import { SqliteOutbox } from '../../../jobs/outbox/sqlite-outbox.ts'
import { closedAtEnd } from '../../store/sqlite/second-copy.ts'
import { freshSqlitePath } from '../../support/stores.ts'
import { silent } from './application.ts'

const entry = { role: 'admin', heartbeatId: null, body: '{}' } as const

/** An outbox with one row, and another connection to its file under another name. */
async function outboxBesideAConnection() {
  const path = freshSqlitePath()
  const database = closedAtEnd(new Database(path, { timeout: 1234 }))
  const outbox = new SqliteOutbox(database)
  const onCommit = vi.fn()
  await outbox.open(onCommit, silent)
  database.transaction(() => outbox.write(database, entry))()
  onCommit.mockClear()
  return { outbox, database, onCommit, other: closedAtEnd(new Database(relative('.', path))) }
}

test("the relay waits for another connection's lock without blocking, and restores the busy timeout", async () => {
  const { outbox, database, other } = await outboxBesideAConnection()

  other.exec('BEGIN IMMEDIATE')
  const removing = outbox.remove([1])
  await setImmediate()
  expect(database.pragma('busy_timeout', { simple: true })).toBe(1234)
  other.exec('COMMIT')
  await removing

  expect(await outbox.read(0, 10)).toEqual([])
})

test("the relay's statements stay out of the application's transaction", async () => {
  const { outbox, database } = await outboxBesideAConnection()

  database.exec('BEGIN')
  const removing = outbox.remove([1])
  await setImmediate()
  database.exec('ROLLBACK')
  await removing

  expect(await outbox.read(0, 10)).toEqual([])
})

test('a transaction on another connection wakes the relay when it has ended', async () => {
  const { outbox, other, onCommit } = await outboxBesideAConnection()

  other.exec('BEGIN')
  outbox.write(other, entry)
  await setImmediate()
  expect(onCommit).not.toHaveBeenCalled()
  other.exec('COMMIT')

  await expect.poll(() => onCommit).toHaveBeenCalled()
  expect(await outbox.read(0, 10)).toHaveLength(2)
})
