import type { Logger } from '../../events/runtime/logger.ts'
import type { PostgresSession } from './session.ts'

/** Where a table is, and where the search_path leads. Every schema's name is quoted for use in SQL. */
interface Whereabouts {
  /** The schema in which PostgreSQL would create the table: the first of the search_path that exists. */
  first: string | undefined
  /** The schemas of the search_path that hold the table, in the path's order. */
  onPath: string[]
  /** The other schemas that hold such a table. */
  offPath: string[]
  /** One of `offPath` from which a setting on the server seems to have led this user away. */
  leftBehind: string | undefined
}

/**
 * The schema that holds the store's tables, or in which they are to be created. The search_path chooses it, but can
 * come to lead elsewhere, as when someone creates a schema with the user's name. Starting afresh there would hide all
 * the stored work, so that is refused.
 */
export async function storeSchema(session: PostgresSession, logger: Logger): Promise<string> {
  const whereabouts = await locate(session, 'heart_migrations')
  const { first, onPath } = whereabouts
  if (first && onPath[0] && onPath[0] !== first) throw secondCopy('store', onPath[0], first)
  return choose('store', whereabouts, logger)
}

/** The schema that holds `heart_outbox`, which may be any of the search_path, or in which it is to be created. */
export async function outboxSchemaName(session: PostgresSession, logger: Logger): Promise<string> {
  return choose('outbox', await locate(session, 'heart_outbox'), logger)
}

/** The SQL that keeps the rest of a transaction in one schema, whatever the connection's search_path has become. */
export function useSchemaSql(schema: string): string {
  return `SET LOCAL search_path = ${schema};`
}

function choose(what: string, { first, onPath, offPath, leftBehind }: Whereabouts, logger: Logger): string {
  const [existing, ...hidden] = onPath
  if (existing) {
    if (hidden[0]) logger.warn(`Using the ${what} in schema ${existing}, which hides another in schema ${hidden[0]}`)
    return existing
  }
  if (!first) throw new Error('No schema is selected. Create the schema that the search_path names, for this user.')
  if (leftBehind) throw secondCopy(what, leftBehind, first)
  // A separate copy that is wanted looks the same as a URL that has lost its search_path, so this is only a warning.
  if (offPath[0]) {
    logger.warn(
      `Creating a new, empty ${what} in schema ${first}, beside the one in schema ${offPath[0]}. ` +
        'If you meant to use that one, correct the search_path',
    )
  }
  return first
}

function secondCopy(what: string, existing: string, first: string): Error {
  return new Error(
    `The ${what} is in schema ${existing}, but the search_path begins with schema ${first}, where a second, empty ` +
      `${what} would be created. To keep the ${what}, put ${existing} first in the search_path. For a separate one, ` +
      `name only ${first} in the URL: ?options=-csearch_path%3D${encodeURIComponent(first)}`,
  )
}

async function locate(session: PostgresSession, table: string): Promise<Whereabouts> {
  const [path] = await session.query(`SELECT quote_ident(current_schema()) AS first`)
  // A search_path that is the default, or that the connection chose, may well be meant for a separate copy. One that
  // ALTER ROLE, ALTER DATABASE or the server's configuration sets has changed under this user's own table.
  const rows = await session.query(`
    SELECT quote_ident(schemaname) AS schema, array_position(current_schemas(false), schemaname) AS place,
      (tableowner = current_user AND source NOT IN ('default', 'client', 'session'))::text AS left_behind
    FROM pg_tables, pg_settings WHERE tablename = '${table}' AND name = 'search_path' ORDER BY place, schema`)
  const offPath = rows.filter((row) => row.place === null)
  return {
    first: path?.first?.toString(),
    onPath: rows.filter((row) => row.place !== null).map((row) => String(row.schema)),
    offPath: offPath.map((row) => String(row.schema)),
    leftBehind: offPath.find((row) => row.left_behind === 'true')?.schema?.toString(),
  }
}
