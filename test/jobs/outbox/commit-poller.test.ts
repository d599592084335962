import { expect, test } from 'vitest'
import { CommitPoller } from '../../../jobs/outbox/commit-poller.ts'
import { VirtualClock } from '../../support/virtual-clock.ts'

function createPoller() {
  const clock = new VirtualClock(new Date(0))
  const looks = []
  const poller = new CommitPoller(clock, () => looks.push(clock.now()))
  return { poller, looks, advance: (by) => clock.advance(by, async () => {}) }
}

test('looks within 20 ms or a twentieth of the time since a write, until the relay is as quick', async () => {
  const { poller, looks, advance } = createPoller()
  poller.expectCommit()
  await advance(60_000)

  for (const [at, time] of looks.entries()) {
    const previous = looks[at - 1] ?? 0
    expect(time - previous).toBeLessThanOrEqual(Math.ceil(Math.max(20, previous / 20)))
  }
  expect(Math.floor(looks.at(-1) / 1000)).toBe(20)
  expect(looks.length).toBeLessThan(110)
})

test('keeps its pace under a stream of writes, and takes it up again after a pause', async () => {
  const { poller, looks, advance } = createPoller()
  for (let write = 0; write < 12; write++) {
    poller.expectCommit()
    await advance(5)
  }
  expect(looks).toEqual([20, 40, 60])

  for (const pause of [5000, 60_000]) {
    await advance(pause)
    looks.length = 0
    poller.expectCommit()
    await advance(20)
    expect(looks).toHaveLength(1)
  }
})

test('does not look before a write, or after it has stopped', async () => {
  const { poller, looks, advance } = createPoller()
  await advance(1000)
  poller.expectCommit()
  poller.stop()
  await advance(1000)
  expect(looks).toEqual([])
})
