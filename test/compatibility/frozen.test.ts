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
  {
    folder: 'test/compatibility/release-0.1-backlog',
    prefix: '',
    digests: { 'rows.jsonl': 'c7d5802984c3419f0da3a949137c3841d1a1ee50160869c8621985abde2adfdb' },
  },
  {
    folder: 'test/compatibility/release-0.1',
    prefix: '',
    digests: {
      'jobs.ts': 'e273e213ce9f007ed75740d9eb0c9db4e7ee5a85dbe10aaa7ca74346507911d3',
      'main.ts': 'efc7679845daf01e4b55f7d42c4fe2efae923b1e32cb151e957ab3b7ad6dc0eb',
      'observers.ts': '508cc2d5c4727fda163f62d0aefead5684fe50753e929948368323b7e01e4fd8',
      'schemas.json': '228f36b2866fdcb3f25f00748f9b5917c00ff08eadf574816f67d35c324481d5',
      'services.ts': '033af2f6698dd14d90cff627aa44c6f350e9512b11b73893fd4f74dacdef7420',
      'stores.ts': '044766fb213b5b020d1ff0a75d3309239da4dc17fe719d2c92b66184bc4189d3',
      'surface.json': '18100905b79e0a3e69506e0cc865ddbbbd664f70e4dc1e2b2d1cb5321575f3b7',
      'traffic.jsonl': 'c6f809869a5f78a11cd3dafc88c4d83e83438526e3c5d57c1e57b445805db5f5',
      'tsconfig.json': '9a169487577ec7264488d84c47f96afb1930a9c76b6f81b26a279269dd591828',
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
