import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import pg from 'pg'
import { expect, onTestFinished } from 'vitest'
import { PostgresOutbox } from '../../../jobs/outbox/postgres-outbox.ts'
import { recordingHost } from '../host.ts'

/** An application's pool, which ends when the test finishes. */
export function poolOn(url, options = {}) {
  const pool = new pg.Pool({ connectionString: url, ...options }).on('error', () => {})
  onTestFinished(() => pool.end())
  return pool
}

/** An outbox that is open until the test finishes, and calls the host's `wake` when it may have new rows. */
export async function openedOutbox(pool, host = recordingHost()) {
  const outbox = new PostgresOutbox(pool)
  onTestFinished(() => outbox.close())
  await outbox.open(host.wake, host.logger)
  return outbox
}

/** Writes a row in a transaction, in which `before` runs first and `beforeCommit` last. */
export async function commitRow(outbox, pool, body, { before = '', beforeCommit = () => {} } = {}) {
  const client = await pool.connect()
  try {
    await client.query(`BEGIN; ${before}`)
    await outbox.write(client, { role: 'admin', heartbeatId: null, body })
    await beforeCommit()
    await client.query('COMMIT')
  } finally {
    client.release()
  }
}

export async function bodiesIn(outbox) {
  return (await outbox.read(0, 100)).map((row) => row.body)
}

export function warningsOf({ logged }) {
  return logged.filter((line) => line.level >= 40).map((line) => line.msg)
}

/** Resolves once a notification from one store has woken the host of another. */
export async function expectToHear(sender, { wake }) {
  wake.mockClear()
  await sender.transact('write', (transaction) => transaction.notify())
  await expect.poll(() => wake).toHaveBeenCalled()
}

/** A way to the database that a test can interfere with. */
export async function proxyTo(url) {
  let target = new URL(url)
  const sockets = []
  const server = createServer((near) => {
    const far = connect(Number(target.port), target.hostname)
    for (const socket of [near, far]) sockets.push(socket.setNoDelay().on('error', () => {}))
    near.pipe(far).pipe(near)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => {
    server.close()
    for (const socket of sockets) socket.destroy()
  })
  return {
    url: Object.assign(new URL(url), { port: server.address().port }).href,
    /** The connections made so far fall silent, as behind a dead router. */
    silence() {
      for (const socket of sockets) socket.unpipe().pause()
    },
    /** New connections go to another server, as when a DNS name changes. Those made so far stay. */
    pointAt(otherUrl) {
      target = new URL(otherUrl)
    },
    cut() {
      for (const socket of sockets) socket.destroy()
    },
  }
}
