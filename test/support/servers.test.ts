import { connect } from '@nats-io/transport-node'
import { expect, onTestFinished, test } from 'vitest'
import { startNats } from './nats.ts'
import { queryOnce } from './postgres.ts'
import { freshPostgresUrl } from './stores.ts'

test('the NATS server keeps its port and configuration over a restart', async () => {
  const nats = await startNats({ config: 'max_payload: 4096' })
  onTestFinished(nats.stop)
  const { pid } = nats
  await nats.restart()
  const client = await connect({ servers: nats.url })
  onTestFinished(() => client.close())
  expect(client.info).toMatchObject({ host: '127.0.0.1', max_payload: 4096 })
  expect(nats.pid).not.toBe(pid)
})

test('a NATS server that cannot start says why', async () => {
  await expect(startNats({ config: 'no_such_option: 1' })).rejects.toThrow(/no_such_option/)
})

test('the shared PostgreSQL syncs its commits and listens on loopback', async () => {
  const settings = `SELECT current_setting('fsync') AS fsync, current_setting('listen_addresses') AS address`
  expect(await queryOnce(await freshPostgresUrl(), settings)).toEqual([{ fsync: 'on', address: '127.0.0.1' }])
})
