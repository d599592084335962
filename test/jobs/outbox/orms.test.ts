import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { PrismaBetterSqlite3 } from '@prisma/adapter-better-sqlite3'
import { PrismaPg } from '@prisma/adapter-pg'
import { drizzle as drizzleOnSqlite } from 'drizzle-orm/better-sqlite3'
import { drizzle as drizzleOnPostgres } from 'drizzle-orm/node-postgres'
import { drizzle as drizzleOnRemoteSqlite } from 'drizzle-orm/sqlite-proxy'
import { CamelCasePlugin, Kysely, PostgresDialect, SqliteDialect } from 'kysely'
import { afterAll, describe, expect, onTestFinished, test } from 'vitest'
import { z } from 'zod'
import { defineJob, fromDrizzle, fromKysely, fromPrisma } from '../../../index.ts'
import { testHeart } from '../../../testing.ts'
import { typeErrorsOf } from '../../package/commands.ts'
import { recordingHost } from '../../store/host.ts'
import { closedAtEnd, secondCopy } from '../../store/sqlite/second-copy.ts'
import { all } from '../../support/policy-scene.ts'
import { onlyInFullSuite } from '../../support/quick-suite.ts'
import { outboxOf, postgresApplication, silent, sqliteApplication, startDispatcher } from './application.ts'
import { generatePrismaClient } from './prisma-client.ts'

const ROLL_BACK = new Error('Roll back.')
const rollBack = () => {
  throw ROLL_BACK
}
const expectRollback = (error) => {
  if (error !== ROLL_BACK) throw error
}

const folder = mkdtempSync(join(tmpdir(), 'heart-prisma-'))
afterAll(() => rmSync(folder, { recursive: true, force: true }))
const generated = {}

function prismaModule(provider) {
  generated[provider] ??= generatePrismaClient(join(folder, provider), provider).then((path) => import(path))
  return generated[provider]
}

async function prismaOn(provider, adapter) {
  const client = new (await prismaModule(provider)).PrismaClient({ adapter, transactionOptions: { timeout: 60_000 } })
  onTestFinished(() => client.$disconnect())
  return client
}

const prismaOnSqlite = ({ location }) => prismaOn('sqlite', new PrismaBetterSqlite3({ url: `file:${location}` }))
const prismaOnPostgres = ({ database }) => prismaOn('postgresql', new PrismaPg(database))
const kyselyOn = (dialect) => new Kysely({ dialect, plugins: [new CamelCasePlugin()], log() {} })
const kyselyOnSqlite = ({ database }) => kyselyOn(new SqliteDialect({ database }))

const drizzle = {
  adapt: fromDrizzle,
  transact: (db, work) => db.transaction(work),
  savepoint: (tx, work) => tx.transaction(work),
  addRoom: (tx) => tx.execute("INSERT INTO rooms VALUES ('lobby')"),
}
const kysely = {
  adapt: fromKysely,
  async transact(db, work) {
    const tx = await db.startTransaction().execute()
    await work(tx).then(
      () => tx.commit().execute(),
      (error) =>
        tx
          .rollback()
          .execute()
          .then(() => Promise.reject(error)),
    )
  },
  async savepoint(tx, work) {
    const inner = await tx.savepoint('part').execute()
    await work(inner).catch((error) =>
      inner
        .rollbackToSavepoint('part')
        .execute()
        .then(() => Promise.reject(error)),
    )
  },
  addRoom: (tx) => tx.insertInto('rooms').values({ name: 'lobby' }).execute(),
}
const prisma = {
  adapt: fromPrisma,
  transact: (db, work) => db.$transaction(work),
  savepoint: (tx, work) => tx.$transaction(work),
  addRoom: (tx) => tx.rooms.create({ data: { name: 'lobby' } }),
}

const asynchronousOrms = [
  { name: 'Kysely on better-sqlite3', ...kysely, open: sqliteApplication, connect: kyselyOnSqlite },
  ...onlyInFullSuite(
    { name: 'Prisma on better-sqlite3', ...prisma, open: sqliteApplication, connect: prismaOnSqlite },
    {
      name: 'Drizzle on pg',
      ...drizzle,
      open: postgresApplication,
      connect: ({ database }) => drizzleOnPostgres(database),
    },
    {
      name: 'Kysely on pg',
      ...kysely,
      transact: (db, work) => kysely.transact(db.withSchema('public'), work),
      open: postgresApplication,
      connect: ({ database }) => kyselyOn(new PostgresDialect({ pool: database })),
    },
    { name: 'Prisma on pg', ...prisma, open: postgresApplication, connect: prismaOnPostgres },
    {
      name: 'an extended Prisma client on pg',
      ...prisma,
      open: postgresApplication,
      connect: async (application) => (await prismaOnPostgres(application)).$extends({ client: { $hello() {} } }),
    },
  ),
]

/** The job `boss` runs whatever is in `bodies`. */
async function kitOn(application, logger = silent) {
  const ran = []
  const bodies = []
  const close = defineJob({ name: 'close', input: z.string(), run: ({ input }) => ran.push(input) })
  const boss = defineJob({ name: 'boss', orchestrator: true, run: (context) => bodies.pop()(context) })
  const heart = { store: application.ownStore() }
  const kit = await testHeart({ jobs: [close, boss], database: application.database, heart, logger })
  onTestFinished(kit.stop)
  return { ...kit, close, boss, ran, bodies }
}

describe.each(asynchronousOrms)('$name', ({ open, connect, adapt, transact, savepoint, addRoom }) => {
  async function setUp() {
    const application = await open()
    return { application, ...(await kitOn(application)), db: await connect(application) }
  }

  test('a commit delivers, and a rollback does not', async () => {
    const { application, db, dispatcher, close, ran, advance } = await setUp()
    // Text that an ORM might take for a date, a placeholder or SQL.
    const [id, input] = ['2027-01-01T00:00:00.000Z', `it's $1 ? \\ "é" --`]
    const request = async (raw) => {
      const tx = adapt(raw)
      await addRoom(raw)
      expect(await close.enqueue(input, { tx })).toEqual(expect.any(String))
      await dispatcher.scheduleHeartbeat({ id, job: close, input: 'later', after: '1h' }, 'ann', { tx })
      await dispatcher.scheduleHeartbeat({ id: 'x', job: close, input: 'cancelled', after: '1h' }, 'ann', { tx })
      expect(await dispatcher.cancelHeartbeat('x', { tx })).toEqual({ outcome: 'queued' })
    }

    await transact(db, (raw) => request(raw).then(rollBack)).catch(expectRollback)
    await advance('1h')
    expect([ran, await application.query('SELECT name FROM rooms')]).toEqual([[], []])

    await transact(db, request)
    expect(await application.query('SELECT heartbeat_id FROM heart_outbox')).toContainEqual({ heartbeat_id: id })
    await advance('1h')
    expect([ran, await application.query('SELECT name FROM rooms')]).toEqual([[input, 'later'], [{ name: 'lobby' }]])
    expect(await outboxOf(application)).toEqual([])
  })

  test('a savepoint that is rolled back takes only its own requests with it', async () => {
    const { db, close, ran, runJobs } = await setUp()
    const enqueue = (input, tx) => close.enqueue(input, { tx: adapt(tx) })

    await transact(db, async (tx) => {
      await enqueue('before', tx)
      await savepoint(tx, (inner) => enqueue('undone', inner).then(rollBack)).catch(expectRollback)
      await savepoint(tx, (inner) => enqueue('kept', inner))
    })
    await runJobs()

    expect(ran).toEqual(['before', 'kept'])
  })

  test("a run's requests inherit its user and scope", async () => {
    const { db, dispatcher, close, boss, bodies, runJobs } = await setUp()
    const identity = { userId: 'ann', scope: { tenant: 'acme' } }
    bodies.push(({ enqueue }) =>
      transact(db, async (tx) => {
        await enqueue(close, 'by context', { tx: adapt(tx) })
        await close.enqueue('by job', { tx: adapt(tx) })
      }),
    )

    await boss.enqueue(undefined, identity)
    await runJobs()

    const child = { ...identity, state: 'completed' }
    expect(await all(dispatcher.listRuns({ job: 'close' }))).toMatchObject([child, child])
  })

  test('the root object is refused, and so is a transaction without its adapter or with the wrong one', async () => {
    const { db, close } = await setUp()

    expect(() => adapt(db)).toThrow(/root object, so a rollback would not undo/)
    await transact(db, async (tx) => {
      await expect(close.enqueue('x', { tx })).rejects.toThrow(`{ tx: ${adapt.name}(tx) }`)
      for (const other of [fromDrizzle, fromKysely, fromPrisma].filter((one) => one !== adapt)) {
        expect(() => other(tx)).toThrow(`use ${adapt.name}`)
      }
    })
  })

  test('a running dispatcher delivers transactions that stay open while it relays', async () => {
    const application = await open()
    const job = defineJob({ name: 'job', run() {} })
    const heart = { store: application.ownStore() }
    const dispatcher = await startDispatcher({ jobs: [job], database: application.database, heart })
    const db = await connect(application)

    for (let count = 0; count < 5; count++) {
      await transact(db, async (tx) => {
        await job.enqueue(undefined, { tx: adapt(tx) })
        await dispatcher.getHeartbeat('any')
      })
    }

    await expect.poll(() => all(dispatcher.listRuns({ state: 'completed' }))).toHaveLength(5)
  })
})

describe('Drizzle on better-sqlite3', () => {
  async function setUp() {
    const application = await sqliteApplication()
    return { application, ...(await kitOn(application)), db: drizzleOnSqlite(application.database) }
  }

  test('requests are synchronous, and share the fate of their transaction or savepoint', async () => {
    const { db, close, ran, runJobs } = await setUp()
    const enqueue = (input, tx) => close.enqueue(input, { tx: fromDrizzle(tx) })
    const undone = (tx) => enqueue('undone', tx) && tx.rollback()

    expect(() => db.transaction(undone)).toThrow(/Rollback/)
    db.transaction((tx) => {
      expect(enqueue('before', tx)).toEqual(expect.any(String))
      expect(() => tx.transaction(undone)).toThrow(/Rollback/)
      tx.transaction((inner) => enqueue('kept', inner))
    })
    await runJobs()

    expect(ran).toEqual(['before', 'kept'])
  })

  test("a run's requests inherit its user", async () => {
    const { db, dispatcher, close, boss, bodies, runJobs } = await setUp()
    bodies.push(({ enqueue }) => db.transaction((tx) => enqueue(close, 'x', { tx: fromDrizzle(tx) })))
    await boss.enqueue(undefined, { userId: 'ann' })
    await runJobs()
    expect(await all(dispatcher.listRuns({ job: 'close' }))).toMatchObject([{ userId: 'ann', state: 'completed' }])
  })

  test('a transaction without its adapter throws synchronously, and so rolls back', async () => {
    const { application, db, close } = await setUp()
    const addRoom = (tx) => {
      tx.run("INSERT INTO rooms VALUES ('lobby')")
      close.enqueue('x', { tx })
    }
    expect(() => db.transaction(addRoom)).toThrow('{ tx: fromDrizzle(tx) }')
    expect(await application.query('SELECT name FROM rooms')).toEqual([])
  })

  test('the root object, an ended transaction and another SQLite driver are refused', async () => {
    const { db } = await setUp()
    expect(() => fromDrizzle(db)).toThrow(/root object/)
    expect(() => fromDrizzle(db.transaction((tx) => tx))).toThrow(/has ended.*must not be async/)
    await drizzleOnRemoteSqlite(async () => ({ rows: [] })).transaction(async (tx) => {
      expect(() => fromDrizzle(tx)).toThrow(/only with PostgreSQL and better-sqlite3/)
    })
  })
})

describe("an ORM's hidden SQLite connection", () => {
  test.each([
    ['another copy of the driver', async ({ location }) => closedAtEnd(new (secondCopy())(location))],
    [
      'another file that has an outbox',
      async () => {
        const other = await sqliteApplication()
        await startDispatcher({ database: other.database })
        return other.database
      },
    ],
  ])('is refused before anything is written if it uses %s', async (_, connect) => {
    const application = await sqliteApplication()
    const { close } = await kitOn(application)
    const db = kyselyOnSqlite({ database: await connect(application) })

    await db.transaction().execute(async (tx) => {
      await expect(close.enqueue('x', { tx: fromKysely(tx) })).rejects.toThrow(/different files, or two copies/)
      expect(await tx.selectFrom('heart_outbox').selectAll().execute()).toEqual([])
    })
  })

  test.each([
    ['NORMAL', [expect.stringContaining('PRAGMA synchronous = FULL')]],
    ['FULL', []],
  ])('is warned of unless it syncs: %s', { tags: 'full' }, async (level, warnings) => {
    const [application, { logger, logged }] = [await sqliteApplication(), recordingHost()]
    const { close } = await kitOn(application, logger)
    const db = await prismaOnSqlite(application)
    await db.$queryRawUnsafe(`PRAGMA synchronous = ${level}`)

    await db.$transaction((tx) => close.enqueue('x', { tx: fromPrisma(tx) }))

    expect(logged.filter((line) => line.level >= 40).map(({ msg }) => msg)).toEqual(warnings)
  })
})

test.each([sqliteApplication, ...onlyInFullSuite(postgresApplication)])(
  'anything else is refused, and is not called a pool: %o',
  async (open) => {
    const { close } = await kitOn(await open())
    for (const tx of [null, 7, 'tx', {}, [], () => {}, Promise.resolve(), { query: {} }]) {
      const { code, message } = await close.enqueue('x', { tx }).catch((error) => error)
      expect([code, message]).toEqual(['VALIDATION_FAILED', expect.stringContaining('fromKysely')])
      expect(message).not.toMatch(/pool/i)
      for (const adapt of [fromDrizzle, fromKysely, fromPrisma]) expect(() => adapt(tx)).toThrow(/does not belong/)
    }
  },
)

test("fromPrisma takes the types of a generated client's transactions, and not its root", {
  tags: 'full',
}, async () => {
  await prismaModule('postgresql')
  const project = join(folder, 'postgresql')
  const compilerOptions = { strict: true, noEmit: true, module: 'NodeNext', types: ['node'], skipLibCheck: true }
  writeFileSync(join(project, 'tsconfig.json'), JSON.stringify({ compilerOptions, files: ['main.ts'] }))
  writeFileSync(
    join(project, 'main.ts'),
    `import { defineJob, fromPrisma } from ${JSON.stringify(resolve('dist/index.js'))}
    import type { Prisma, PrismaClient } from './client/client.js'
    declare const prisma: PrismaClient
    const job = defineJob({ name: 'job', run() {} })
    const helper = (tx: Prisma.TransactionClient): Promise<string> => job.enqueue(undefined, { tx: fromPrisma(tx) })
    prisma.$transaction(helper)
    prisma.$extends({}).$transaction(async (tx) => fromPrisma(tx))
    // @ts-expect-error
    fromPrisma(prisma)`,
  )
  expect(await typeErrorsOf(project)).toBe('')
})
