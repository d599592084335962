import { describe, test, vi } from 'vitest'
import { scenarios } from './scenarios.ts'
import { playRound, ROUND_LIMIT } from './supervisor.ts'

vi.setConfig({ testTimeout: ROUND_LIMIT + 60_000, maxConcurrency: 3 })

async function survives(name, { expect, signal }) {
  const report = await playRound(name, 'short', '1', signal)
  expect(report.problems).toEqual([])
  expect(report.acknowledged).toBeGreaterThan(0)
  expect(report.finished).toBeGreaterThanOrEqual(report.acknowledged)
  expect(report.peaks.perUser).toBeGreaterThan(0)
  expect(report.steps).toBeGreaterThan(0)
  return report
}

describe.concurrent('with real processes, nothing acknowledged is lost or submitted twice, limits hold, and every run completes', () => {
  test.for(Object.keys(scenarios).filter((name) => scenarios[name].faults))('%s', survives)

  test('when the Heart, a worker and NATS are each killed in the middle of a burst', async (context) => {
    const { acknowledged, unknown } = await survives('burst', context)
    context.expect(acknowledged).toBeGreaterThanOrEqual(6000)
    context.expect(unknown).toBe(0)
  })

  test('when one of three Hearts on PostgreSQL is killed in a burst of 10,000', async (context) => {
    const { acknowledged, unknown } = await survives('three-hearts', context)
    context.expect(acknowledged).toBeGreaterThanOrEqual(10_000)
    context.expect(unknown).toBe(0)
  })
})
