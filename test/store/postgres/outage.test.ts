import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { expect, onTestFinished, test } from 'vitest'
import { range } from '../../../store/conformance/subject.ts'
import { PostgresStore } from '../../../store/postgres/store.ts'
import { startPostgres } from '../../support/postgres.ts'
import { freshPostgresUrl } from '../../support/stores.ts'
import { addNotes, note, noteIds, opened, recordingHost, storeFailure } from '../host.ts'

/** A way to the database on which the connections made so far can fall silent, as behind a dead router. */
async function proxyTo(url) {
  const target = new URL(url)
  const sockets = []
  const server = createServer((near) => {
    const far = connect(Number(target.port), target.hostname)
    for (const socket of [near, far]) sockets.push(socket.on('error', () => {}))
    near.pipe(far).pipe(near)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => {
    server.close()
    for (const socket of sockets) socket.destroy()
  })
  return {
    url: Object.assign(new URL(url), { port: server.address().port }).href,
    silence() {
      for (const socket of sockets) socket.unpipe().pause()
    },
  }
}

/** Resolves once a notification from one store has woken the host of another. */
async function expectToHear(sender, { wake }) {
  wake.mockClear()
  await sender.transact('write', (transaction) => transaction.notify())
  await expect.poll(() => wake).toHaveBeenCalled()
}

test('survives a restart of the database, and listens again', async () => {
  const postgres = await startPostgres()
  onTestFinished(postgres.stop)
  const url = postgres.url.replace('heart@', 'heart:s3cret@')
  const host = recordingHost()
  const store = await opened(new PostgresStore(url), host)
  const other = await opened(new PostgresStore(url))
  await Promise.all(range(5).map((at) => addNotes(store, note(`before ${at}`))))

  const interrupted = store.transact('write', async (transaction) => {
    await transaction.insert('notes', [note('interrupted')])
    await postgres.restart(() => expect(noteIds(other)).rejects.toMatchObject(storeFailure(/is running/)))
  })
  await expect(interrupted).rejects.toMatchObject(storeFailure(/PostgreSQL/))

  expect(await noteIds(store)).toEqual(range(5).map((at) => `before ${at}`))
  await expect.poll(() => host.wake).toHaveBeenCalled()
  await expectToHear(other, host)
  expect(host.logged.filter((line) => line.level >= 40)).toMatchObject([{ channel: 'heart_wake' }])
  expect(JSON.stringify(host.logged)).not.toContain('s3cret')
})

test('gives up connections that fall silent, and makes new ones', async () => {
  const url = await freshPostgresUrl()
  const proxy = await proxyTo(url)
  const host = recordingHost()
  const store = await opened(new PostgresStore(proxy.url), host)
  const hanging = store.transact('write', (transaction) => {
    proxy.silence()
    return transaction.insert('notes', [note('lost')])
  })
  await expect(hanging).rejects.toMatchObject(storeFailure(/did not answer/))

  await addNotes(store, note('later'))
  expect(await noteIds(store)).toEqual(['later'])
  await expect.poll(() => host.wake).toHaveBeenCalled()
  await expectToHear(await opened(new PostgresStore(url)), host)
})

test('closes while its connections are silent', async () => {
  const proxy = await proxyTo(await freshPostgresUrl())
  const store = await opened(new PostgresStore(proxy.url))
  proxy.silence()
  await store.close()
  await expect(noteIds(store)).rejects.toMatchObject(storeFailure(/closed/))
})
