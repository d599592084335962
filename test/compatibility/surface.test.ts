import { readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { Command } from 'commander'
import { describe, expect, onTestFinished, test } from 'vitest'
import { addOperatorCommands } from '../../cli/operator-commands.ts'
import { addServiceCommands } from '../../cli/service-commands.ts'
import { createDashboard } from '../../index.ts'
import { testHeart } from '../../testing.ts'
import { run, typeErrorsOf } from '../package/commands.ts'
import { startNats } from '../support/nats.ts'
import { freshPostgresUrl, freshSqlitePath } from '../support/stores.ts'
import { statusOf, usagesOf } from './recording.ts'
import { surface } from './replay.ts'

const RELEASE = join(import.meta.dirname, 'release-0.1')

test('every command, flag, choice, default and variable of release 0.1 exists', () => {
  const program = new Command()
  addServiceCommands(program)
  addOperatorCommands(program)
  const usages = usagesOf(program)

  expect(surface.usages.filter((usage) => !usages.includes(usage))).toEqual([])
})

test("every route of release 0.1's dashboard answers as it did", { tags: 'full' }, async () => {
  const kit = await testHeart()
  onTestFinished(kit.stop)
  const dashboard = createDashboard(kit.dispatcher)
  onTestFinished(dashboard.stop)

  const routes = {}
  for (const route of Object.keys(surface.routes)) routes[route] = await statusOf(dashboard, route)

  expect(routes).toEqual(surface.routes)
})

describe('the program that was written for release 0.1', () => {
  test('imports every export of that release', () => {
    const source = readdirSync(RELEASE)
      .map((name) => readFileSync(join(RELEASE, name), 'utf8'))
      .join('\n')
    const lists = [...source.matchAll(/^import (?:type )?\{([^}]*)\} from 'heart-scheduler/gm)]
    const imported = lists.flatMap(([, list]) => list.match(/\w+(?=\s*(,|$))/g))

    expect(new Set(imported)).toEqual(new Set(surface.exports))
  })

  test('compiles against the built package', { tags: 'full' }, async () => {
    expect(await typeErrorsOf(RELEASE)).toBe('')
  })

  test('runs on the built package', { tags: 'full' }, async () => {
    const nats = await startNats()
    onTestFinished(() => nats.stop())
    const env = { FOLDER: dirname(freshSqlitePath()), NATS_URL: nats.url, POSTGRES_URL: await freshPostgresUrl() }

    expect(await run(RELEASE, process.execPath, ['--import', 'tsx', 'main.ts'], env)).toBe(
      'jobs\nobservers\nstores\nservices\n',
    )
  })
})
