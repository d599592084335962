import { HeartError, messageOf, quote } from '../../events/contract/errors.ts'
import { codeOf, storeFailed } from '../failures.ts'

/** The advice to add to an error message, by SQLite result code: `BUSY` covers `SQLITE_BUSY` and `SQLITE_BUSY_*`. */
const FIXES: Record<string, string> = {
  BUSY: 'Another connection holds the database lock: keep transactions on this file short.',
  CANTOPEN: 'Check that this user may read and write the file and its folder.',
  CONSTRAINT: 'Nothing was written.',
  CORRUPT: 'Restore it from a backup.',
  FULL: 'Free some disk space. Writes then work again, without a restart.',
  IOERR: 'Check the disk and its free space.',
  NOTADB: 'Give the path of a SQLite database, or of a new file. This one was left untouched.',
  READONLY: 'Let this user write to the file and its folder.',
}

/** How error messages refer to the store at this path. */
export function sqliteName(path: string): string {
  return `The SQLite store ${quote(path)}`
}

export function sqliteFailure(path: string, error: unknown): HeartError {
  if (error instanceof HeartError) return error
  const fix = FIXES[codeOf(error).split('_')[1] ?? ''] ?? 'Check the file and the installation of better-sqlite3.'
  return storeFailed(`${sqliteName(path)} failed: ${messageOf(error)}. ${fix}`, error)
}

/** Whether an error of the driver came from another connection's lock. */
export function isBusy(error: unknown): boolean {
  return codeOf(error).startsWith('SQLITE_BUSY')
}
