import { cpSync, mkdirSync, symlinkSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname, join, resolve } from 'node:path'
import type Database from 'better-sqlite3'
import { onTestFinished } from 'vitest'
import { freshSqlitePath } from '../../support/stores.ts'

export const BINARY = 'build/Release/better_sqlite3.node'

/** Installs another copy of the driver, binary included, in a new project. Returns the copy's folder. */
export function copyOfDriver(): string {
  const modules = join(dirname(freshSqlitePath()), 'node_modules')
  mkdirSync(modules)
  symlinkSync(resolve('node_modules/bindings'), join(modules, 'bindings'))
  for (const part of ['package.json', 'lib', BINARY]) {
    cpSync(join('node_modules/better-sqlite3', part), join(modules, 'better-sqlite3', part), { recursive: true })
  }
  return join(modules, 'better-sqlite3')
}

/** The `Database` class of a second copy of the driver, as when npm nests one version under another. */
export function secondCopy(folder = copyOfDriver()): typeof Database {
  const require = createRequire(import.meta.url)
  onTestFinished(() => {
    for (const file of Object.keys(require.cache)) if (file.startsWith(folder)) delete require.cache[file]
  })
  return require(folder)
}

export function closedAtEnd(database: Database.Database): Database.Database {
  onTestFinished(() => void database.close())
  return database
}
