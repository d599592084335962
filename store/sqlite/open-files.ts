// SQLite guards a file with POSIX locks, which belong to the process and not to a connection. So connections within one
// process exclude each other only through what their copy of the SQLite library remembers. Two copies on one file both
// get the write lock, and overwrite each other's commits without an error.

import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs'
// Not `{ createRequire }`: the banner of an ESM bundle usually declares that name, and esbuild would declare it again.
import { Module } from 'node:module'
import type { Database } from 'better-sqlite3'
import { HeartError, quote } from '../../events/contract/errors.ts'
import { sharedByCopies } from '../../events/runtime/package-copies.ts'
import type { Driver } from './driver.ts'

interface OpenFile {
  path: string
  /** The device and inode, which are the same under every name of the file. */
  id: string
  hasHardLinks: boolean
  /** Equal for connections that share one copy of the SQLite library. */
  library: unknown
}

/** The native addons of better-sqlite3, node-sqlite3 and libsql. */
const SQLITE_ADDON = /(sqlite3|libsql).*\.node$/

const connections = sharedByCopies('sqlite-connections', () => new Map<WeakRef<Database>, OpenFile>())

/** The absolute path of a connection's file, or `''` if it is in memory. Its `name` may be a relative path. */
export function pathOf(database: Database): string {
  return (database.prepare('PRAGMA database_list').get() as { file: string }).file
}

export function isSameFile(one: Database, other: Database): boolean {
  const id = fileAt(pathOf(one))?.id
  return id !== undefined && id === fileAt(pathOf(other))?.id
}

/** Throws if a connection cannot safely share its file with those added before. It is remembered until it closes. */
export function addConnection(database: Database): void {
  const file = fileAt(pathOf(database))
  if (!file) return
  const opened = { ...file, library: libraryOf(database) }
  refuseConflict(opened)
  if (![...connections.keys()].some((known) => known.deref() === database)) {
    connections.set(new WeakRef(database), opened)
  }
}

/**
 * Throws if the driver cannot safely open the file. Opening it to find out would be too late, because closing it again
 * releases the other connections' locks and can delete their write-ahead log.
 */
export function checkBeforeOpening(Sqlite: Driver, path: string): void {
  const file = fileAt(path)
  if (!file) return
  const sample = new Sqlite(':memory:')
  const library = libraryOf(sample)
  sample.close()
  refuseConflict({ ...file, library })
}

function refuseConflict(file: OpenFile): void {
  for (const [connection, other] of connections) {
    if (!connection.deref()?.open) connections.delete(connection)
    else if (other.id === file.id) refuseUnsafePair(file, other)
  }
}

function refuseUnsafePair(file: OpenFile, other: OpenFile): void {
  if (file.library !== other.library) {
    throw new HeartError(
      'VALIDATION_FAILED',
      `Two copies of SQLite in this process would use ${quote(file.path)}, and lose data because neither sees the ` +
        "other's locks. Open every connection to it with one copy of better-sqlite3: give the store your own " +
        'database, as in `new SqliteStore(db)`, or install a single version (`npm ls better-sqlite3` lists them).',
    )
  }
  if (file.hasHardLinks && file.path !== other.path) {
    throw new HeartError(
      'VALIDATION_FAILED',
      `${quote(file.path)} and ${quote(other.path)} are hard links to one SQLite file. Each name would get its own ` +
        'write-ahead log, which corrupts the file. Open it by one name.',
    )
  }
}

/** This must not open the file: closing any descriptor of a file releases all of the process's locks on it. */
function fileAt(path: string): Omit<OpenFile, 'library'> | undefined {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false })
  return stats && { path: realpathSync.native(path), id: `${stats.dev}:${stats.ino}`, hasHardLinks: stats.nlink > 1 }
}

/**
 * The class of a statement comes from the native addon. The class of the database would not do: it can be subclassed,
 * and its `nativeBinding` option loads another addon.
 */
function libraryOf(database: Database): unknown {
  return database.prepare('SELECT 1').constructor
}

/**
 * Whether a second copy of SQLite may have the file open through a connection that Heart was never given. That is
 * likely when the process has loaded one, and the file is open elsewhere in it or holds an application's tables.
 */
export function mayHaveUnseenCopy(database: Database): boolean {
  const modules = Object.keys(Module.createRequire(process.execPath).cache)
  if (modules.filter((path) => SQLITE_ADDON.test(path)).length < 2) return false
  const sql = `SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'heart_*' AND name NOT GLOB 'sqlite_*'`
  const id = fileAt(pathOf(database))?.id
  return connectionsTo(id) === 1 && (descriptorsOf(id) > 1 || database.prepare(sql).get() !== undefined)
}

/** How many of the process's descriptors lead to a file. Only Linux lists them. */
function descriptorsOf(id: string | undefined): number {
  const folder = '/proc/self/fd'
  return (existsSync(folder) ? readdirSync(folder) : []).filter((descriptor) => {
    const stats = statSync(`${folder}/${descriptor}`, { bigint: true, throwIfNoEntry: false })
    return stats && `${stats.dev}:${stats.ino}` === id
  }).length
}

function connectionsTo(id: string | undefined): number {
  return [...connections].filter(([connection, file]) => file.id === id && connection.deref()?.open).length
}
