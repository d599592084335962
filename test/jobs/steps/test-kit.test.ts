import { expect, onTestFinished, test } from 'vitest'
import { z } from 'zod'
import { defineJob } from '../../../index.ts'
import { testHeart } from '../../../testing.ts'

async function kitWith(...jobs) {
  const kit = await testHeart({ now: '2027-01-04T10:00:00Z', jobs })
  onTestFinished(kit.stop)
  return kit
}

test('an approval times out after exactly three days', async () => {
  const run = async ({ receive }) => (await receive('go', { timeout: '3d' })) ?? 'timed out'
  const approval = defineJob({ name: 'approval', output: z.unknown(), run })
  const { dispatcher, advance } = await kitWith(approval)
  const id = await approval.enqueue()

  await advance('4d')
  expect(await dispatcher.getRun(id)).toMatchObject({ result: 'timed out', endedAt: new Date('2027-01-07T10:00:00Z') })
})

test('a parent that calls a child that calls another finishes within one runJobs', async () => {
  const run = async ({ input, call }) => (input ? 1 + (await call('deeper', 'nested', input - 1)) : 0)
  const nested = defineJob({ name: 'nested', orchestrator: true, output: z.number(), run })
  const { dispatcher, runJobs } = await kitWith(nested)
  const id = await nested.enqueue(3)

  await runJobs()
  expect((await dispatcher.getRun(id)).result).toBe(3)
})

test('a loop of 300 sleeps is not taken for an endless one', async () => {
  const run = async ({ sleep }) => {
    for (let hour = 0; hour < 300; hour++) await sleep('an hour', '1h')
  }
  const patient = defineJob({ name: 'patient', run })
  const { dispatcher, advance } = await kitWith(patient)
  const id = await patient.enqueue()

  await advance('300h')
  expect((await dispatcher.getRun(id)).state).toBe('completed')
})

test('waitForRun resolves when the clock is advanced to the end of the run, or to its timeout', async () => {
  const nap = defineJob({ name: 'nap', run: ({ sleep }) => sleep('nap', '2h') })
  const { dispatcher, advance } = await kitWith(nap)
  const id = await nap.enqueue()
  const [brief, patient] = [dispatcher.waitForRun(id, { timeout: '1h' }), dispatcher.waitForRun(id)]

  await advance('1h')
  expect((await brief).state).toBe('pending')
  await advance('1h')
  expect((await patient).state).toBe('completed')
})
