import { execFile } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { appendFile, chown, mkdtemp, realpath, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'
import pg from 'pg'
import { ensureProgram } from './programs.ts'
import { freePort, type ServerProcess, startServer, unprivileged } from './server-process.ts'

export interface PostgresServer {
  url: string
  /** The URL of a new, empty database. */
  createDatabase(): Promise<string>
  /** Ends every connection, calls `whileDown`, and starts again on the same port. */
  restart(whileDown?: () => unknown): Promise<void>
  /** Restarts with TLS and a self-signed certificate for `localhost` and 127.0.0.1, and resolves to the certificate's path. */
  offerTls(): Promise<string>
  stop(): Promise<void>
}

/** A new PostgreSQL cluster on loopback, which syncs its commits and trusts the user `heart`. */
export function startPostgres(): Promise<PostgresServer> {
  return startCluster('initdb', ['-U', 'heart', '-A', 'trust', '-E', 'UTF8', '--no-locale'])
}

/** A read-only standby that starts as a copy of another server, and follows it. */
export function startStandby(primaryUrl: string): Promise<PostgresServer> {
  return startCluster('pg_basebackup', ['-d', primaryUrl, '--write-recovery-conf', '--checkpoint=fast'])
}

/** Starts a server on a folder that one of PostgreSQL's tools has filled. */
async function startCluster(tool: string, toolArgs: string[]): Promise<PostgresServer> {
  const program = await realpath(ensureProgram('postgres'))
  const folder = await mkdtemp(join(tmpdir(), 'heart-postgres-'))
  const removeFolder = (): Promise<void> => rm(folder, { recursive: true, force: true })
  const owner = unprivileged()
  const options = { ...owner, cwd: folder, env: { ...process.env, LC_ALL: 'C' } }
  let port = 0
  const launch = (): Promise<ServerProcess> =>
    startServer(program, ['-D', folder, '-h', '127.0.0.1', '-p', String(port), '-k', '', '-N', '300'], {
      ...options,
      ready: /ready to accept (read.only )?connections/,
      lastSignal: 'SIGQUIT',
    })

  let server: ServerProcess
  try {
    if (owner) await chown(folder, owner.uid, owner.gid)
    await promisify(execFile)(join(dirname(program), tool), ['-D', folder, '--no-sync', ...toolArgs], options)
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
    async offerTls(this: PostgresServer) {
      const request = 'req -x509 -newkey rsa:2048 -nodes -keyout server.key -out server.crt -subj /CN=localhost'
      const names = ['-addext', 'subjectAltName=DNS:localhost,IP:127.0.0.1']
      await promisify(execFile)(ensureProgram('openssl'), [...request.split(' '), ...names], options)
      await this.restart(() => appendFile(join(folder, 'postgresql.conf'), 'ssl = on\n'))
      return join(folder, 'server.crt')
    },
    async stop() {
      await server.kill('SIGQUIT')
      await removeFolder()
    },
  }
}

export async function createDatabase(serverUrl: string, settings = ''): Promise<string> {
  const name = `heart_${randomUUID().replaceAll('-', '')}`
  await queryOnce(serverUrl, `CREATE DATABASE ${name} ${settings}`)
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
