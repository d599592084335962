import type BetterSqlite3 from 'better-sqlite3'

/** The `Database` class of one copy of better-sqlite3. */
export type Driver = typeof BetterSqlite3

/** The copy of better-sqlite3 that is installed for Heart. It is loaded only when a SQLite store is used. */
export async function installedDriver(): Promise<Driver> {
  // Version 13 crashes the process on older Node, and pnpm and Yarn pick it there all the same.
  if (Number.parseInt(process.versions.node, 10) < 22) {
    // A bundler may have left the manifest out, and the driver is then taken on trust.
    const manifest = await import('better-sqlite3/package.json', { with: { type: 'json' } }).catch(() => undefined)
    const version = manifest?.default?.version ?? ''
    if (Number.parseInt(version, 10) >= 13) {
      throw new Error(`better-sqlite3 ${version} needs Node 22. Upgrade Node, or add better-sqlite3@12 to your project`)
    }
  }
  return (await import('better-sqlite3')).default
}

/** The class that opened a connection. A subclass is passed over, since its constructor may take other arguments. */
export function driverOf(database: BetterSqlite3.Database): Driver {
  let prototype = Object.getPrototypeOf(database)
  while ('prepare' in Object.getPrototypeOf(prototype)) prototype = Object.getPrototypeOf(prototype)
  return prototype.constructor
}
