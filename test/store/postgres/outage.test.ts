import { expect, onTestFinished, test } from 'vitest'
import { range } from '../../../store/conformance/subject.ts'
import { PostgresStore } from '../../../store/postgres/store.ts'
import { startPostgres } from '../../support/postgres.ts'
import { freshPostgresUrl } from '../../support/stores.ts'
import { addNotes, note, noteIds, opened, recordingHost, storeFailure } from '../host.ts'
import { expectToHear, proxyTo } from './setting.ts'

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
