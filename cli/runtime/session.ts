import type { Client } from '../../events/client/client.ts'
import { HeartError, hasCode } from '../../events/contract/errors.ts'
import { type Duration, millis } from '../../events/contract/time.ts'
import { within } from '../../events/runtime/clock.ts'
import type { TargetFlags } from '../input/flags.ts'
import { warnings } from '../output/warnings.ts'
import { type Access, type Connection, connectionTo, probe } from './connection.ts'

export interface SessionFlags extends TargetFlags {
  wait?: Duration
  json?: boolean
}

interface Needs extends Access {
  /** The rights that it needs on NATS. */
  role?: 'admin' | 'log'
}

/** Does a command's work on the Heart that its flags name. */
export async function withHeart(
  flags: SessionFlags,
  work: (client: Client, connection: Connection) => Promise<void>,
  needs: Needs = {},
): Promise<void> {
  const connection = await connectionTo(flags, warnings, needs)
  try {
    if (connection.isDirect) await connection.open()
    else await findHeart(connection, flags.wait ?? '4s', needs)
    await work(connection.client, connection)
  } finally {
    await connection.close()
  }
}

/** Asking first makes a missing Heart a quick failure with a known outcome, while the work itself may take long. */
async function findHeart({ client, open }: Connection, wait: Duration, { role }: Needs): Promise<void> {
  const absent = (what: string, fix: string): HeartError =>
    new HeartError('HEART_UNAVAILABLE', `${what} within ${wait}, so nothing was done. ${fix}, or use --store.`)
  if (!(await within(client.clock, millis(wait), open()))) {
    throw absent('NATS could not be reached', 'Check its URL and that it is running')
  }
  await probe(client, millis(wait), role).catch((error: unknown) => {
    throw hasCode(error, 'HEART_UNAVAILABLE')
      ? absent('NATS is up, but no Heart answered', 'Start `heart serve`')
      : error
  })
}
