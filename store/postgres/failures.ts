import { HeartError, messageOf } from '../../events/contract/errors.ts'
import { codeOf, storeFailed } from '../failures.ts'

/** The SQLSTATE code of a write on a standby, or on a connection that is read-only for another reason. */
const READ_ONLY = '25006'

/** The SQLSTATE codes of a unique violation, a serialization failure, a deadlock and a lock timeout. */
const CONFLICTS = ['23505', '40001', '40P01', '55P03']

export const POOLER_ADVICE =
  'A connection pooler such as PgBouncer seems to stand before the database. If it is in transaction mode, use ' +
  '`new PostgresStore(url, { pooler: true })`, or give `--pooler` to the heart command.'

export const SEVERAL_HOSTS_ADVICE =
  'The pg driver cannot choose between several hosts. Name one host that always leads to the primary server, such as ' +
  "the cluster's writer endpoint or a proxy."

export const URL_ADVICE =
  'Write postgres://user:password@host:5432/database, with one host, and with any of / ? # @ % in the password ' +
  'percent-encoded.'

const UNREACHABLE = 'Check that the database is running and can be reached.'

/**
 * The advice to add to an error. The first pattern that matches the error's code, a space and its message wins. A code
 * is an SQLSTATE or one of Node's, and the driver's own errors have none. An error that matches nothing gets no advice.
 */
const ADVICE: [RegExp, string][] = [
  [/^2[23]/, 'Nothing was written.'],
  [/^25006/, 'This server is a standby, or read-only for this user. Connect to the primary, as a user who may write.'],
  [/^25P03/, 'This process stood still inside a transaction, so the database rolled it back.'],
  [/^(26000|42P05)/, POOLER_ADVICE],
  [/^28000.*pg_hba/, 'Allow this user and host in pg_hba.conf. If the server demands TLS, add sslmode=verify-full.'],
  [/^28|^(08P01)? .*(authentication failed|SASL)/, 'Check the user and the password.'],
  [/^3D000|^08P01 no such database/, 'Create the database, or correct its name.'],
  [/^42501/, 'Grant this user the right to create and to use the heart_ tables.'],
  [
    /^42P01/,
    'If the heart_ tables were moved or their schema renamed, start again. If they were dropped, restore them.',
  ],
  [/^53/, 'Give the database more disk space, memory or connections.'],
  [/^(55P03|57014)/, 'Look in pg_stat_activity for a long transaction on the heart_ tables.'],
  [
    /^08P01 unsupported startup parameter/,
    `${POOLER_ADVICE} Only the search_path in a store's URL then gets past it: set anything else with ALTER ROLE.`,
  ],
  [
    /^ The server does not support SSL/,
    'The pg driver never falls back to a plain connection, not even with sslmode=prefer or sslmode=allow. ' +
      'Write sslmode=disable, or turn on TLS at the server.',
  ],
  [
    /^\w*(CERT|UNABLE_TO_VERIFY)/,
    "The pg driver checks the server's certificate even with sslmode=prefer, allow or require. Add sslrootcert=FILE " +
      'with the certificate of its authority, or write sslmode=no-verify to encrypt without the check.',
  ],
  [/^(ENOTFOUND|EAI_\w+) .*,/, SEVERAL_HOSTS_ADVICE],
  [/^(ENOTFOUND|EAI_\w+)/, "Check the host's name."],
  [/^ERR_INVALID_URL|^ URI malformed/, URL_ADVICE],
  [/^ (no connection was available|timeout exceeded)/, `The pool may have no connection to spare. ${UNREACHABLE}`],
  [/^(08|57P0|ECONN|EPIPE|ETIMEDOUT|EHOST|ENET|EADDRNOTAVAIL|ENOENT connect)/, UNREACHABLE],
  [/^ (Connection terminated|Client has encountered|the database did not answer)/, UNREACHABLE],
]

/** A driver error's message, followed by what to do about it if that is known. */
export function explain(error: unknown): string {
  const message = messageOf(error)
  const subject = `${codeOf(error)} ${message}`
  const advice = ADVICE.find(([pattern]) => pattern.test(subject))?.[1]
  return advice ? `${message}. ${advice}` : message
}

/**
 * Turns a driver error into `STORE_FAILED`. The original is not kept as `cause`, because it can hold the URL or the
 * client object, and with them the password.
 */
export function postgresFailure(error: unknown): HeartError {
  return error instanceof HeartError ? error : storeFailed(`The PostgreSQL store failed: ${explain(error)}`)
}

export function isReadOnly(error: unknown): boolean {
  return codeOf(error) === READ_ONLY
}

/**
 * Whether a retry is likely to succeed: after a conflict with another transaction, or on another connection if this one
 * leads to a standby.
 */
export function isTemporary(error: unknown): boolean {
  return CONFLICTS.includes(codeOf(error)) || isReadOnly(error)
}
