import { execFile, execFileSync } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { chown, mkdtemp, realpath, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'
import pg from 'pg'
import { ensureProgram } from './programs.ts'
import { freePort, type ServerProcess, startServer } from './server-process.ts'

export interface PostgresServer {
  url: string
  /** The URL of a new, empty database. */
  createDatabase(): Promise<string>
  /** Ends every connection, calls `whileDown`, and starts again on the same port. */
  restart(whileDown?: () => unknown): Promise<void>
  stop(): Promise<void>
}

/** A new PostgreSQL cluster on loopback, which syncs its commits and trusts the user `heart`. */
export async function startPostgres(): Promise<PostgresServer> {
  const program = await realpath(ensureProgram('postgres'))
  const folder = await mkdtemp(join(tmpdir(), 'heart-postgres-'))
  const removeFolder = (): Promise<void> => rm(folder, { recursive: true, force: true })
  const owner = unprivileged()
  const options = { ...owner, cwd: folder, env: { ...process.env, LC_ALL: 'C' } }
  let port = 0
  const launch = (): Promise<ServerProcess> =>
    startServer(program, ['-D', folder, '-h', '127.0.0.1', '-p', String(port), '-k', '', '-N', '300'], {
      ...options,
      ready: /ready to accept connections/,
      lastSignal: 'SIGQUIT',
    })

  let server: ServerProcess
  try {
    if (owner) await chown(folder, owner.uid, owner.gid)
    const settings = ['-D', folder, '-U', 'heart', '-A', 'trust', '-E', 'UTF8', '--no-locale', '--no-sync']
    await promisify(execFile)(join(dirname(program), 'initdb'), settings, options)
    port = await freePort()
    server = await launch()
  } catch (error) {
    await removeFolder()
    throw error
  }
  const url = `postgres://heart@127.0.0.1:${port}/postgres`
  return {
    url,
    createDatabase: () => createDatabase(url),
    async restart(whileDown) {
      await server.kill('SIGINT')
      try {
        await whileDown?.()
      } finally {
        server = await launch()
      }
    },
    async stop() {
      await server.kill('SIGQUIT')
      await removeFolder()
    },
  }
}

export async function createDatabase(serverUrl: string): Promise<string> {
  const name = `heart_${randomUUID().replaceAll('-', '')}`
  await queryOnce(serverUrl, `CREATE DATABASE ${name}`)
  return new URL(name, serverUrl).href
}

export async function dropDatabase(url: string): Promise<void> {
  await queryOnce(new URL('postgres', url).href, `DROP DATABASE ${new URL(url).pathname.slice(1)} WITH (FORCE)`)
}

/** The rows of one statement, run on a connection of its own. */
export async function queryOnce(url: string, text: string, values?: unknown[]): Promise<Record<string, unknown>[]> {
  const client = new pg.Client(url)
  await client.connect()
  try {
    return (await client.query(text, values)).rows
  } finally {
    await client.end()
  }
}

/** PostgreSQL refuses to run as root, so root runs it as the user `nobody`. */
function unprivileged(): { uid: number; gid: number } | undefined {
  if (process.getuid?.() !== 0) return undefined
  const id = (flag: string): number => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }))
  return { uid: id('-u'), gid: id('-g') }
}
