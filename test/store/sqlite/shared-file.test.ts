import { execFileSync } from 'node:child_process'
import { linkSync, symlinkSync } from 'node:fs'
import { dirname, join, relative } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import Database from 'better-sqlite3'
import { describe, expect, onTestFinished, test } from 'vitest'
import { defineJob, SqliteStore } from '../../../index.ts'
import { range } from '../../../store/conformance/subject.ts'
import { startDispatcher } from '../../jobs/outbox/application.ts'
import { freshSqlitePath } from '../../support/stores.ts'
import { addNotes, note, noteIds, opened, recordingHost } from '../host.ts'
import { BINARY, closedAtEnd, copyOfDriver, secondCopy } from './second-copy.ts'

const TWO_COPIES = /Two copies of SQLite.*new SqliteStore\(db\)/
const newJob = () => defineJob({ name: 'job', run() {} })
const warningsOf = ({ logged }) => logged.filter(({ level }) => level >= 40).map(({ msg }) => msg)

function applicationOn(path, Driver = Database, options = {}) {
  return closedAtEnd(new Driver(path, options)).exec('CREATE TABLE IF NOT EXISTS orders (id)')
}

/** Runs SQL in another process, which sees only the disk and the operating system's locks. */
function fromOutside(path, sql) {
  const script = `
    try {
      const statement = new (require('better-sqlite3'))(process.argv[1], { timeout: 0 }).prepare(process.argv[2])
      console.log(statement.reader ? statement.pluck().get() : statement.run() && 'done')
    } catch (error) { console.log(error.code) }`
  return execFileSync(process.execPath, ['--input-type=commonjs', '-e', script, path, sql], { encoding: 'utf8' }).trim()
}

function linkTo(path, link) {
  const name = freshSqlitePath()
  link(path, name)
  return name
}

describe("a store that is given the application's database", () => {
  test('loses nothing while another copy of the driver holds a transaction across awaits', async () => {
    const path = freshSqlitePath()
    const database = applicationOn(path, secondCopy())
    const job = newJob()
    const dispatcher = await startDispatcher({ jobs: [job], heart: { store: new SqliteStore(database) } })

    database.exec('BEGIN; INSERT INTO orders VALUES (1)')
    const acknowledged = range(10).map((at) => dispatcher.scheduleHeartbeat({ id: `h${at}`, job, after: '1d' }, 'ann'))
    for (const _ of range(100)) await setImmediate()
    database.exec('COMMIT')
    await Promise.all(acknowledged)

    expect(fromOutside(path, 'SELECT count(*) FROM heart_heartbeats')).toBe('10')
    expect(fromOutside(path, 'SELECT count(*) FROM orders')).toBe('1')
    expect(fromOutside(path, 'PRAGMA integrity_check')).toBe('ok')
  })

  test("neither joins the application's transaction nor closes its connection", async () => {
    const database = applicationOn(freshSqlitePath())
    const store = await opened(new SqliteStore(database))

    database.exec('BEGIN')
    await addNotes(store, note('kept'))
    database.exec('ROLLBACK')
    await store.close()

    expect(database.prepare('SELECT id FROM heart_notes').pluck().all()).toEqual(['kept'])
  })

  test("leaves the application's lock in place when it opens, backs up and closes", async () => {
    const path = freshSqlitePath()
    const database = applicationOn(path, secondCopy())
    const store = new SqliteStore(database)
    await (await opened(store)).close()

    database.exec('BEGIN IMMEDIATE')
    await opened(store)
    await store.backup(freshSqlitePath())
    await expect(store.backup(path)).rejects.toThrow(/already exists/)
    await store.close()

    expect(fromOutside(path, 'BEGIN IMMEDIATE')).toBe('SQLITE_BUSY')
  })

  test('takes a subclass, and a database whose name is not its path', async () => {
    class Orders extends Database {
      constructor({ path }) {
        super(path)
      }
    }
    const path = freshSqlitePath()
    const database = closedAtEnd(new Orders({ path: ` ${relative('.', path)} ` })).defaultSafeIntegers()

    await addNotes(await opened(new SqliteStore(database)), note('a'))

    expect(fromOutside(path, 'SELECT id FROM heart_notes')).toBe('a')
  })

  test.each([':memory:', ''])('is not durable if the database is %j', async (name) => {
    const store = await opened(new SqliteStore(closedAtEnd(new Database(name))))
    await addNotes(store, note('a'))
    expect([store.durable, await noteIds(store)]).toEqual([false, ['a']])
  })

  test('refuses a closed database, and anything else', () => {
    for (const source of [new Database(':memory:').close(), undefined, null, { name: 'app.db' }]) {
      expect(() => new SqliteStore(source)).toThrow(/path of a file, or an open better-sqlite3 database/)
    }
  })
})

describe('a second copy of SQLite on the file', () => {
  test.each([
    ['the same path', (path) => path],
    ['a relative path', (path) => relative('.', path)],
    ['a symbolic link', (path) => linkTo(path, symlinkSync)],
    ['a linked folder', (path) => join(linkTo(dirname(path), symlinkSync), 'heart.db')],
    ['a hard link', (path) => linkTo(path, linkSync)],
  ])('is refused as `database` when the store names the file by %s', async (_, nameOf) => {
    const path = freshSqlitePath()
    const database = applicationOn(path, secondCopy())
    const starting = startDispatcher({ database, heart: { store: new SqliteStore(nameOf(path)) } })
    await expect(starting).rejects.toThrow(TWO_COPIES)
  })

  test('is refused when only its native binding differs', async () => {
    const path = freshSqlitePath()
    const folder = copyOfDriver()
    secondCopy(folder)
    const database = applicationOn(path, Database, { nativeBinding: join(folder, BINARY) })
    await expect(startDispatcher({ database, heart: { store: new SqliteStore(path) } })).rejects.toThrow(TWO_COPIES)
  })

  test('is refused as `database` when the store belongs to another Heart of the process', async () => {
    const path = freshSqlitePath()
    await opened(new SqliteStore(path))
    await expect(startDispatcher({ database: applicationOn(path, secondCopy()) })).rejects.toThrow(TWO_COPIES)
  })

  test('is refused before it opens the file, and accepted once the other copy has closed it', async () => {
    const path = freshSqlitePath()
    const database = applicationOn(path, secondCopy())
    await (await opened(new SqliteStore(database))).close()
    database.exec('BEGIN IMMEDIATE')

    await expect(opened(new SqliteStore(path))).rejects.toThrow(TWO_COPIES)
    await expect(new SqliteStore(path).backup(freshSqlitePath())).rejects.toThrow(TWO_COPIES)
    expect(fromOutside(path, 'BEGIN IMMEDIATE')).toBe('SQLITE_BUSY')

    database.close()
    expect(await noteIds(await opened(new SqliteStore(path)))).toEqual([])
  })

  test('is refused as `tx`, though its name is the same', async () => {
    const path = freshSqlitePath()
    const [database, tx] = [applicationOn(path), applicationOn(path, secondCopy())]
    const job = newJob()
    await startDispatcher({ jobs: [job], database })
    expect(() => job.enqueue(undefined, { tx })).toThrow(TWO_COPIES)
  })

  test('is warned of when Heart is given none of its connections, unless the file is only the store', async () => {
    const [shared, own] = [recordingHost(), recordingHost()]
    const path = freshSqlitePath()
    applicationOn(path, secondCopy())

    await opened(new SqliteStore(path), shared)
    await opened(new SqliteStore(freshSqlitePath()), own)

    expect(warningsOf(shared)).toEqual([expect.stringContaining('new SqliteStore(db)')])
    expect(warningsOf(own)).toEqual([])
  })
})

test('a store warns of a second copy that has its file open, before the application has made any table', async () => {
  const [path, host] = [freshSqlitePath(), recordingHost()]
  const database = new (secondCopy())(path)
  onTestFinished(() => void database.close())
  await opened(new SqliteStore(path), host)
  expect(warningsOf(host)).toEqual([expect.stringContaining('new SqliteStore(db)')])
})

test('a second copy of SQLite may have another file', async () => {
  const database = applicationOn(freshSqlitePath(), secondCopy())
  const job = newJob()
  const heart = { store: new SqliteStore(freshSqlitePath()) }
  const dispatcher = await startDispatcher({ jobs: [job], database, heart })
  const id = job.enqueue(undefined, { tx: database })
  await expect.poll(() => dispatcher.getRun(id)).toMatchObject({ state: 'completed' })
})

test('a hard link is refused with one copy too, since it would get a second write-ahead log', async () => {
  const path = freshSqlitePath()
  await opened(new SqliteStore(path))
  await expect(opened(new SqliteStore(linkTo(path, linkSync)))).rejects.toThrow(/hard links.*one name/)
})

describe("the durability of the application's connection", () => {
  const synchronousOf = (database) => {
    // A connection learns that its file is in WAL mode at its next read.
    database.prepare('SELECT * FROM orders').all()
    return database.pragma('synchronous', { simple: true })
  }

  test('stays FULL as `database` when the store puts the file in WAL mode', async () => {
    const path = freshSqlitePath()
    const [database, host] = [applicationOn(path), recordingHost()]
    await startDispatcher({ database, logger: host.logger, heart: { store: new SqliteStore(path) } })
    expect([synchronousOf(database), warningsOf(host)]).toEqual([2, []])
  })

  test('stays FULL when it is given to the store', async () => {
    const database = applicationOn(freshSqlitePath())
    await opened(new SqliteStore(database))
    expect(synchronousOf(database)).toBe(2)
  })

  test.each([
    ['the default in WAL mode', 'SELECT 1', 1, 1],
    ['OFF', 'PRAGMA synchronous = OFF', 0, 1],
    ['FULL', 'PRAGMA synchronous = FULL', 2, 0],
    ['EXTRA', 'PRAGMA synchronous = EXTRA', 3, 0],
  ])('is left alone if it is %s, with one warning if that is too low', async (_, setting, level, warnings) => {
    const path = freshSqlitePath()
    await opened(new SqliteStore(path))
    const [database, host, job] = [applicationOn(path).exec(setting), recordingHost(), newJob()]
    const expected = Array(warnings).fill(expect.stringContaining('PRAGMA synchronous = FULL'))

    await startDispatcher({ jobs: [job], database, logger: host.logger, heart: { store: new SqliteStore(database) } })
    expect(warningsOf(host)).toEqual(expected)

    job.enqueue(undefined, { tx: database })
    expect([synchronousOf(database), warningsOf(host)]).toEqual([level, expected])
  })

  test('is warned of for another connection that is given as `tx`', async () => {
    const path = freshSqlitePath()
    const [database, host, job] = [applicationOn(path), recordingHost(), newJob()]
    await startDispatcher({ jobs: [job], database, logger: host.logger, heart: { store: new SqliteStore(path) } })
    job.enqueue(undefined, { tx: applicationOn(path) })
    expect(warningsOf(host)).toEqual([expect.stringContaining('PRAGMA synchronous = FULL')])
  })
})
