// Each ORM is described by the few members that Heart uses, so the package depends on none of them.

import { HeartError } from '../../events/contract/errors.ts'
import { isSqlite, type SqliteDatabase } from '../../store/sqlite/types.ts'

type Rows = Record<string, unknown>[]

/** An ORM's transaction, ready to be given as `tx`. */
export interface AdaptedTransaction {
  readonly orm: Orm
  query(sql: string, values?: unknown[]): Promise<{ rows: Rows }>
}

interface DrizzlePostgresTransaction {
  rollback(): never
  execute(query: never): unknown
}

interface DrizzleSqliteTransaction {
  rollback(): never
  run(query: never): { changes: number }
}

/** What every Drizzle database and transaction has at run time, and mostly hides from its types. */
interface DrizzleInternals {
  resultKind?: 'sync' | 'async'
  session: {
    client?: unknown
    prepareQuery(query: { sql: string; params: unknown[] }): { execute(): Promise<Rows | { rows: Rows }> }
  }
}

interface KyselyTransaction {
  readonly isTransaction: true
  executeQuery(query: never): Promise<{ rows: unknown[] }>
}

interface PrismaTransaction {
  /** Only the root client has this method. */
  $connect?: undefined
  $queryRawUnsafe(sql: string, ...values: unknown[]): PromiseLike<unknown>
}

type Orm = 'Drizzle' | 'Kysely' | 'Prisma'

const HOW_TO_BEGIN: Record<Orm, string> = {
  Drizzle: 'db.transaction((tx) => …)',
  Kysely: 'db.transaction().execute((tx) => …)',
  Prisma: 'prisma.$transaction((tx) => …)',
}

/** Adapts the `tx` of Drizzle's `db.transaction` on better-sqlite3. Requests made with it return synchronously. */
export function fromDrizzle(tx: DrizzleSqliteTransaction): SqliteDatabase
/** Adapts the `tx` of Drizzle's `db.transaction` on PostgreSQL. */
export function fromDrizzle(tx: DrizzlePostgresTransaction): AdaptedTransaction
export function fromDrizzle(tx: object): SqliteDatabase | AdaptedTransaction {
  requireTransaction('Drizzle', tx, () => hasMethod(tx, 'rollback'))
  const { session, resultKind } = tx as DrizzleInternals
  if (resultKind === undefined && hasMethod(tx, 'setTransaction')) {
    return adapted('Drizzle', async (sql, params) => {
      const result = await session.prepareQuery({ sql, params }).execute()
      return Array.isArray(result) ? result : result.rows
    })
  }
  if (resultKind !== 'sync' || !isSqlite(session.client)) {
    throw new HeartError('VALIDATION_FAILED', 'fromDrizzle works only with PostgreSQL and better-sqlite3.')
  }
  if (!session.client.inTransaction) {
    const message = 'This Drizzle transaction has ended. On better-sqlite3, its function must not be async.'
    throw new HeartError('VALIDATION_FAILED', message)
  }
  return session.client
}

/** Adapts a Kysely transaction, from `db.transaction()` or `db.startTransaction()`. */
export function fromKysely(tx: KyselyTransaction): AdaptedTransaction {
  requireTransaction('Kysely', tx, () => tx.isTransaction)
  return adapted('Kysely', async (sql, parameters) => {
    // The shape that Kysely's `CompiledQuery.raw` builds. Loggers and plugins read `query` and `queryId`.
    const query = { kind: 'RawNode', sqlFragments: [sql], parameters: [] }
    return (await tx.executeQuery({ sql, parameters, query, queryId: { queryId: 'heart' } } as never)).rows
  })
}

/** Adapts the `tx` of Prisma's interactive `$transaction`. */
export function fromPrisma(tx: PrismaTransaction): AdaptedTransaction {
  requireTransaction('Prisma', tx, () => !hasMethod(tx, '$connect'))
  return adapted('Prisma', (sql, values) => tx.$queryRawUnsafe(sql, ...values))
}

/** The ORM that a transaction or root object belongs to. */
export function ormOf(value: unknown): Orm | undefined {
  if (hasMethod(value, '$queryRawUnsafe')) return 'Prisma'
  if (hasMethod(value, 'executeQuery') && hasMethod(value, 'selectFrom')) return 'Kysely'
  if (hasMethod((value as DrizzleInternals | undefined)?.session, 'prepareQuery')) return 'Drizzle'
  return undefined
}

export function isSynchronousDrizzle(value: unknown): boolean {
  return (value as DrizzleInternals | undefined)?.resultKind === 'sync'
}

export function isAdapted(tx: object): tx is AdaptedTransaction {
  return 'orm' in tx
}

export function hasMethod(value: unknown, name: string): boolean {
  return typeof (value as Record<string, unknown> | undefined)?.[name] === 'function'
}

function requireTransaction(orm: Orm, tx: unknown, isTransaction: () => boolean): void {
  const actual = ormOf(tx)
  if (actual === orm && isTransaction()) return
  const problem =
    actual === orm
      ? 'This is the root object, so a rollback would not undo the request.'
      : actual
        ? `This belongs to ${actual}: use from${actual}.`
        : `This does not belong to ${orm}.`
  throw new HeartError('VALIDATION_FAILED', `from${orm} takes the \`tx\` of \`${HOW_TO_BEGIN[orm]}\`. ${problem}`)
}

function adapted(orm: Orm, run: (sql: string, values: unknown[]) => PromiseLike<unknown>): AdaptedTransaction {
  return { orm, query: async (sql, values = []) => ({ rows: (await run(sql, values)) as Rows }) }
}
