import { chmod, mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { onTestFinished } from 'vitest'
import { ensureProgram } from './programs.ts'
import { freePort, startServer, unprivileged } from './server-process.ts'

/**
 * Puts PgBouncer before a database until the test finishes, and resolves to the URL that goes through it. It is in
 * transaction mode, and takes its server connections in rotation, so that a client seldom gets the same one twice.
 */
export async function throughPgBouncer(url: string, settings: Record<string, string | number> = {}): Promise<string> {
  const program = ensureProgram('pgbouncer')
  const { hostname, port: serverPort } = new URL(url)
  const port = await freePort()
  const folder = await mkdtemp(join(tmpdir(), 'heart-pgbouncer-'))
  onTestFinished(() => rm(folder, { recursive: true, force: true }))
  const lines = Object.entries({
    listen_addr: '127.0.0.1',
    listen_port: port,
    unix_socket_dir: '',
    auth_type: 'trust',
    auth_file: 'users.txt',
    pool_mode: 'transaction',
    default_pool_size: 8,
    server_round_robin: 1,
    ...settings,
  }).map(([name, value]) => `${name} = ${value}`)
  const config = ['[databases]', `* = host=${hostname} port=${serverPort}`, '[pgbouncer]', ...lines, '']
  await writeFile(join(folder, 'pgbouncer.ini'), config.join('\n'))
  await writeFile(join(folder, 'users.txt'), '"heart" ""\n')
  for (const name of ['.', 'pgbouncer.ini', 'users.txt']) await chmod(join(folder, name), 0o755)
  const server = await startServer(program, ['pgbouncer.ini'], {
    ...unprivileged(),
    cwd: folder,
    ready: /process up/,
    lastSignal: 'SIGKILL',
  })
  onTestFinished(() => server.kill('SIGKILL'))
  return Object.assign(new URL(url), { port }).href
}
