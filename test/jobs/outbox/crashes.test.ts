import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { fileURLToPath } from 'node:url'
import { describe, expect, onTestFinished, test } from 'vitest'
import { defineJob } from '../../../index.ts'
import { testHeart } from '../../../testing.ts'
import { all } from '../../support/policy-scene.ts'
import { drivers, outboxOf, silent } from './application.ts'

const SCRIPT = fileURLToPath(new URL('dying-application.ts', import.meta.url))

describe.each(drivers)('with $driver', ({ driver, open }) => {
  /** The application dies, and starts again as a kit, whose relay waits to be told. */
  async function killedAfter(moment) {
    const application = await open()
    const args = ['--import', 'tsx', SCRIPT, driver, application.location, moment]
    const child = spawn(process.execPath, args, { stdio: 'inherit' })
    onTestFinished(() => void child.kill('SIGKILL'))
    expect(await once(child, 'exit')).toEqual([null, 'SIGKILL'])
    expect(await outboxOf(application)).toHaveLength(2)

    const ran = []
    const jobs = [defineJob({ name: 'close', run: ({ input }) => ran.push(input) })]
    const heart = { store: application.ownStore() }
    const kit = await testHeart({ jobs, database: application.database, heart, logger: silent })
    onTestFinished(kit.stop)
    return { ...kit, application, ran }
  }

  test('SIGKILL between the commit and the relay loses nothing', async () => {
    const { dispatcher, application, advance, ran } = await killedAfter('commit')
    expect(await all(dispatcher.listRuns())).toEqual([])

    await advance('2h')

    expect(ran).toEqual(['enqueued', 'scheduled'])
    expect(await outboxOf(application)).toEqual([])
  })

  test('SIGKILL between the relay and its clean-up repeats nothing, and undoes no later cancel', async () => {
    const { dispatcher, application, advance, ran } = await killedAfter('relay')
    expect(await all(dispatcher.listRuns())).toHaveLength(1)
    expect(await dispatcher.cancelHeartbeat('room')).toEqual({ outcome: 'cancelled' })

    await advance('2h')

    expect(ran).toEqual(['enqueued'])
    expect(await outboxOf(application)).toEqual([])
  })
})
