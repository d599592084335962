import { createHash } from 'node:crypto'
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { tables } from '../../index.ts'
import { sql as postgres } from '../../store/sql/migrations/001-postgres.ts'
import { sql as sqlite } from '../../store/sql/migrations/001-sqlite.ts'
import { migrations } from '../../store/sql/upgrade.ts'
import { FORMAT_1 } from './custom-store/tables.ts'

/** The SHA-256 of each released file. Users' stores and programs depend on what these hold, so no digest may change. */
const RELEASED = [
  {
    folder: 'store/sql/migrations',
    prefix: '001',
    digests: {
      '001-postgres.ts': 'ff4474f5754353de0c23a72c4df9536971643b20b809949a2f65187f0820fd7c',
      '001-sqlite.ts': '325ea994b1d313c5ec88462674cbfe2b7cb85de5424ef9a9b900c61efb19e7e2',
    },
  },
  {
    folder: 'test/compatibility/format-1',
    prefix: '',
    digests: {
      'heart.sqlite': '732668a1f553fb5b303bd232dc05fb7f107c636deca06d88f93e06d669667b5d',
      'postgres.sql': '4c19da9bb3fa0006111b8930ce6f6ddf8b026ed16e58c8eafce74c9bc92f41c1',
    },
  },
]

function digestOf(path: string): string {
  return createHash('sha256').update(readFileSync(path)).digest('hex')
}

test.each(RELEASED)('no released file in $folder is edited, added or removed', ({ folder, prefix, digests }) => {
  const names = readdirSync(folder).filter((name) => name.startsWith(prefix))

  expect(
    Object.fromEntries(names.map((name) => [name, digestOf(join(folder, name))])),
    'Restore these files, and put the change in a new migration or a new folder',
  ).toEqual(digests)
})

test('the released migration is the first that a store runs', () => {
  expect(migrations[0]).toEqual({ sqlite, postgres })
})

test('`tables`, from which custom stores are built, describes format 1', () => {
  expect(tables).toEqual(FORMAT_1)
})
