import { randomUUID } from 'node:crypto'
import { fileURLToPath } from 'node:url'
import { connect } from '@nats-io/transport-node'
import { pino } from 'pino'
import { onTestFinished, vi } from 'vitest'
import { Heart, JobDispatcher } from '../../../index.ts'
import { startNats } from '../../support/nats.ts'

export const NATS_CONF = fileURLToPath(new URL('../../../nats.conf', import.meta.url))
export const ROLES = ['heart', 'operator', 'worker', 'listener']

const logger = pino({ level: 'silent' })

/** A NATS server with the shipped configuration and a Heart on it. All that it starts stops with the test. */
export async function securedHeart() {
  const passwords = Object.fromEntries(ROLES.map((role) => [role, `p${randomUUID()}`]))
  for (const role of ROLES) vi.stubEnv(`NATS_${role.toUpperCase()}_PASSWORD`, passwords[role])
  const nats = await startNats({ config: NATS_CONF }).finally(() => vi.unstubAllEnvs())
  onTestFinished(nats.stop)
  const urlOf = (role: string) => `nats://${role}:${passwords[role]}@127.0.0.1:${nats.port}`
  const heart = new Heart({ nats: urlOf('heart'), logger })
  onTestFinished(() => heart.stop())
  await heart.start()

  return {
    url: nats.url,
    urlOf,
    async dispatcherAs(role: string, options = {}) {
      const dispatcher = new JobDispatcher({ nats: urlOf(role), requestTimeout: '60s', logger, ...options })
      onTestFinished(() => dispatcher.stop())
      await dispatcher.start()
      return dispatcher
    },
    /** A bare NATS client, as a program in another language would have. */
    async connectAs(role: string) {
      const inboxPrefix = `_INBOX.${role}`
      const connection = await connect({ servers: nats.url, user: role, pass: passwords[role], inboxPrefix })
      onTestFinished(() => connection.close())
      return connection
    },
  }
}

export async function ask(connection, verb: string, body: object) {
  return (await connection.request(`heart.v1.${verb}`, JSON.stringify(body), { timeout: 60_000 })).json()
}
