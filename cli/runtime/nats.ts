import { readFileSync } from 'node:fs'
import type { Authenticator, NodeConnectionOptions } from '@nats-io/transport-node'
import { clientOptionsOf, type NatsOptions } from '../../events/bus/nats-options.ts'
import { HeartError, quote } from '../../events/contract/errors.ts'

export interface NatsFlags {
  nats?: string
  natsCreds?: string
}

/**
 * Lays `--nats` and `--nats-creds` over the `nats` of `--config`. The flags replace its servers, and its credentials if
 * they hold any. Its other options, such as `tls`, still apply.
 */
export async function natsOf(flags: NatsFlags, configured: NatsOptions | undefined): Promise<NatsOptions | undefined> {
  if (flags.nats === undefined && (flags.natsCreds === undefined || configured === undefined)) return configured
  const isReplaced = flags.nats !== undefined && typeof configured === 'string'
  const base = isReplaced ? {} : clientOptionsOf(configured ?? {})
  const given: NodeConnectionOptions =
    flags.nats === undefined ? {} : { ...clientOptionsOf(flags.nats), port: undefined }
  if (flags.natsCreds !== undefined) given.authenticator = await credsAt(flags.natsCreds)
  const { user, pass, token, authenticator } = (given.user ?? given.token ?? given.authenticator) ? given : base
  return { ...base, ...given, user, pass, token, authenticator, tls: base.tls || (given.tls ?? base.tls) }
}

/** The file is read again at each connection, so that renewed credentials need no restart. */
async function credsAt(path: string): Promise<Authenticator> {
  const { credsAuthenticator } = await import('@nats-io/transport-node')
  // The client's parser needs each line to end in LF, the last one too.
  const authenticator = credsAuthenticator(() => Buffer.from(`${readFileSync(path, 'utf8').replaceAll('\r', '')}\n`))
  try {
    authenticator('trial')
    return authenticator
  } catch (error) {
    const { syscall, code } = error as NodeJS.ErrnoException
    const why = syscall
      ? `cannot be read (${code}). Give its path from ${process.cwd()}`
      : 'does not hold a user JWT and its seed. Give a .creds file, as `nsc generate creds` writes it'
    throw new HeartError('VALIDATION_FAILED', `The NATS credentials file ${quote(path)} ${why}.`)
  }
}
