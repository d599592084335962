import { HeartError, messageOf } from '../../events/contract/errors.ts'
import { codeOf, storeFailed } from '../failures.ts'

/** The advice to add to an error message, by SQLSTATE code or by its two-character class. */
const FIXES: Record<string, string> = {
  '22': 'Nothing was written.',
  '23': 'Nothing was written.',
  '25006': 'Connect to the primary server, as a user who may write.',
  '25P03': 'This process stood still inside a transaction, so the database rolled it back.',
  '28': 'Check the user and the password.',
  '3D000': 'Create the database, or correct its name.',
  '3F000': 'Create the schema that the search_path names.',
  '42501': 'Grant this user the right to create and to use the heart_ tables.',
  '42P01': 'Start the Heart again to create its tables, or restore them.',
  '53': 'Give the database more disk space, memory or connections.',
  '55P03': 'Look in pg_stat_activity for a long transaction on the heart_ tables.',
}

/** The SQLSTATE codes of a unique violation, a serialization failure, a deadlock and a lock timeout. */
const CONFLICTS = ['23505', '40001', '40P01', '55P03']

/**
 * Turns a driver error into `STORE_FAILED`. The original is not kept as `cause`, because it can hold the URL or the
 * client object, and with them the password.
 */
export function postgresFailure(error: unknown): HeartError {
  if (error instanceof HeartError) return error
  const code = codeOf(error)
  const fix = FIXES[code] ?? FIXES[code.slice(0, 2)] ?? 'Check that the database is running and can be reached.'
  return storeFailed(`The PostgreSQL store failed: ${messageOf(error)}. ${fix}`)
}

/** Whether the error is a conflict with another transaction, so that a retry is likely to succeed. */
export function isConflict(error: unknown): boolean {
  return CONFLICTS.includes(codeOf(error))
}
