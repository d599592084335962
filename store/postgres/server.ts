import type { PostgresSession } from './session.ts'

/** SQL_ASCII stores the bytes that it is given, so it holds UTF-8 too. Every other encoding lacks some characters. */
const ENCODINGS = ['UTF8', 'SQL_ASCII']

/**
 * A statement that fails on a standby as a write would, and does nothing on a primary. Without it, a connection that
 * only reads would stay on the standby and give stale answers.
 */
export const REFUSE_STANDBY = 'SELECT pg_current_xact_id() WHERE pg_is_in_recovery()'

export interface Server {
  /** Whether a pooler seems to stand before the server. The pooler's mode cannot be seen from here. */
  isPooled: boolean
  isStandby: boolean
  isLinux: boolean
}

/** Finds out what a session is connected to. Throws if the database cannot hold all text. */
export async function inspectServer(session: PostgresSession): Promise<Server> {
  const [row] = await session.query(`
    SELECT current_setting('server_encoding') AS encoding, pg_backend_pid()::bigint AS pid, version(),
      pg_is_in_recovery()::text AS standby`)
  if (!ENCODINGS.includes(String(row?.encoding))) {
    throw new Error(
      `The database's encoding is ${row?.encoding}, which cannot hold all text. Use one that is created with ` +
        `CREATE DATABASE … ENCODING 'UTF8' TEMPLATE template0, and move any data there with pg_dump.`,
    )
  }
  return {
    // A server tells a new connection its process id. A pooler has no one process to name, and makes an id up.
    isPooled: typeof session.announcedPid === 'number' && session.announcedPid !== row?.pid,
    isStandby: row?.standby === 'true',
    isLinux: String(row?.version).includes('linux'),
  }
}
