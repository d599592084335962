import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { natsOf } from '../../cli/runtime/nats.ts'
import { folderForTest } from '../support/folders.ts'
import { runHeart } from '../support/heart-process.ts'
import { newOperator, tlsFor } from '../support/nats-security.ts'
import { throughPgBouncer } from '../support/pgbouncer.ts'
import { freshPostgresUrl, freshSqlitePath } from '../support/stores.ts'
import { modulePath, natsForTest, startForTest } from './deployment.ts'

function fileWith(text: string, name = 'user.creds') {
  const path = join(folderForTest(), name)
  writeFileSync(path, text)
  return path
}

const configWith = (nats: object) => fileWith(`export const nats = ${JSON.stringify(nats)}`, 'config.mjs')
const run = (args: string[], env = {}) => runHeart(args, { env: { HEART_WAIT: '60s', ...env } })
const failure = (message: RegExp) => ({ code: 1, stdout: '', stderr: expect.stringMatching(message) })

/** Starts a Heart and a worker, and asks for their status, all with the same flags and variables. */
async function expectEveryKindOfCommandToConnect(flags: string[], env = {}) {
  const serve = startForTest(['serve', '--store', 'memory', ...flags], { env })
  const worker = startForTest(['worker', modulePath('jobs.js'), '--app', 'support', ...flags], { env })
  const waiting = serve.waitForLog('Waiting for NATS').then(({ cause }) => cause, String)
  expect(await Promise.race([serve.ready, waiting])).toMatchObject({ msg: 'Heart is ready' })
  await worker.ready
  const { stdout, stderr } = await run(['status', '--json', ...flags], env)
  expect(stderr).toBe('')
  expect(JSON.parse(stdout).workers).toHaveLength(1)
}

describe('NATS', { tags: 'full' }, () => {
  test('is reached with --nats-creds, and refuses the credentials of another operator', async () => {
    const { config, creds } = newOperator()
    const { url } = await natsForTest({ config })

    await expectEveryKindOfCommandToConnect(['--nats', url, '--nats-creds', fileWith(creds)])
    const fromWindows = fileWith(creds.trim().replaceAll('\n', '\r\n'))
    expect(await run(['status'], { HEART_NATS: url, HEART_NATS_CREDS: fromWindows })).toMatchObject({ code: 0 })
    expect(await run(['status', '--nats', url, '--nats-creds', fileWith(newOperator().creds)])).toEqual(
      failure(/^FORBIDDEN: NATS refused/),
    )
  })

  test('a credentials file that is missing or damaged is refused at once, without its content', async () => {
    const { url } = await natsForTest()
    const serveWith = (path: string) => run(['serve', '--store', 'memory', '--nats', url, '--nats-creds', path])

    expect(await serveWith('absent.creds')).toEqual(failure(/"absent\.creds" cannot be read \(ENOENT\)/))
    const damaged = await serveWith(fileWith(newOperator().creds.replace('\nSU', '\nSUs3cret')))
    expect(damaged).toEqual(failure(/does not hold a user JWT and its seed/))
    expect(damaged.stderr).not.toContain('s3cret')
  })

  test('a renewed credentials file is used for the next connection', async () => {
    const path = fileWith(newOperator().creds)
    const { authenticator } = await natsOf({ nats: '127.0.0.1', natsCreds: path }, undefined)
    const { creds } = newOperator()

    writeFileSync(path, creds)

    expect(creds).toContain(authenticator('nonce').jwt)
  })

  test('is reached at a tls:// URL with an IP address', async () => {
    const { config, caFile } = tlsFor('IP:127.0.0.1')
    const { port } = await natsForTest({ config })

    await expectEveryKindOfCommandToConnect(['--nats', `tls://127.0.0.1:${port}`], { NODE_EXTRA_CA_CERTS: caFile })
  })

  test("HEART_NATS gives the server and the password, and the config's TLS options still apply", async () => {
    const { config, caFile } = tlsFor('DNS:localhost')
    const { port } = await natsForTest({ config: `${config}authorization { user: ann, password: "100%" }` })

    await expectEveryKindOfCommandToConnect([], {
      HEART_NATS: `tls://ann:100%25@127.0.0.1:${port}`,
      HEART_CONFIG: configWith({ port, token: 'replaced', tls: { caFile } }),
    })
  })

  test.each([
    [{ nats: 'b' }, { servers: 'a', user: 'ann', pass: 'x' }, { servers: ['b'], user: 'ann', pass: 'x' }],
    [{ nats: 'key@b' }, { user: 'ann', pass: 'x', name: 'app' }, { servers: ['b'], token: 'key', name: 'app' }],
    [{ nats: 'nats://b' }, { tls: { ca: 'x' } }, { servers: ['b'], tls: { ca: 'x' } }],
    [{ nats: 'tls://b' }, { tls: null }, { servers: ['b'], tls: {} }],
    [{ nats: 'b' }, 'tls://ann:x@a', { servers: ['b'] }],
  ])('the flags %j over the config %j give %j', async (flags, configured, options) => {
    expect(await natsOf(flags, configured)).toEqual(options)
  })

  test('a % in a password is refused, without the password', async () => {
    const { port } = await natsForTest()
    const refused = await run(['serve', '--store', 'memory'], { HEART_NATS: `nats://ann:s3cret%@127.0.0.1:${port}` })

    expect(refused).toEqual(failure(/^VALIDATION_FAILED: .*write each % as %25/))
    expect(refused.stderr).not.toContain('s3cret')
  })
})

describe('--pooler', { tags: 'full' }, () => {
  const ONLY_POSTGRES = failure(/--pooler \(HEART_POOLER\) is only for a postgres:\/\/ URL/)

  test('reaches PostgreSQL through PgBouncer, where the store otherwise asks for it', async () => {
    const { url } = await natsForTest()
    const store = ['--store', await throughPgBouncer(await freshPostgresUrl())]
    const serve = startForTest(['serve', '--nats', url, ...store], { env: { HEART_POOLER: 'true' } })
    await serve.ready

    expect(await run(['status', '--pooler', ...store])).toMatchObject({ code: 0, stderr: '' })
    expect(JSON.stringify(serve.logs)).not.toContain('--pooler')
    expect((await run(['status', ...store])).stderr).toContain('--pooler')
  })

  test('is refused for another kind of store', async () => {
    const { url } = await natsForTest()
    const store = ['--store', freshSqlitePath()]

    expect(await run(['serve', '--nats', url, '--store', 'memory', '--pooler'])).toEqual(ONLY_POSTGRES)
    expect(await run(['import', '--pooler', '-', ...store])).toEqual(ONLY_POSTGRES)
    expect(await run(['backup', freshSqlitePath(), ...store], { HEART_POOLER: 'true' })).toEqual(ONLY_POSTGRES)
  })

  test('has a variable that takes true or false', async () => {
    const args = ['import', '-', '--store', freshSqlitePath()]

    expect(await run(args, { HEART_POOLER: 'false' })).toMatchObject({ code: 0 })
    expect(await run(args, { HEART_POOLER: 'perhaps' })).toEqual(
      failure(/HEART_POOLER is invalid\. Give true or false/),
    )
  })
})
