import { describe, expect, test } from 'vitest'
import { MAX_BATCH } from '../../../events/contract/limits.ts'
import { times } from '../../support/scene.ts'
import { everywhere, type Setting } from '../../support/world.ts'
import { runsOf, tenants, userOf } from './tenants.ts'

const byTenant = { scope: 'tenant' }

/** A worker of the job `mail`. `deploy` starts a further one, whose definition of the job replaces the earlier. */
async function deployed(traits, setting?: Setting) {
  const made = await tenants(setting)
  async function deploy(changed): Promise<void> {
    made.job('mail', changed)
    await made.worker()
  }
  await deploy(traits)
  return { ...made, deploy }
}

describe.each(everywhere)('on $bus and $store', (setting) => {
  test('a changed `per.key` counts the running runs, and sorts the waiting ones, under their new keys', async () => {
    const { deploy, enqueue, end, executing } = await deployed({ per: { concurrency: 1 } }, setting)
    await enqueue('mail', ['ann1', 'bob1', 'bob2'], { scope: { tenant: 'acme' } })
    await enqueue('mail', ['ann2', 'ann3'], { scope: { tenant: 'globex' } })
    expect(executing()).toEqual(['ann1', 'bob1'])

    await deploy({ per: { key: byTenant, concurrency: 1 } })
    expect(executing()).toEqual(['ann1', 'ann2', 'bob1'])
    await end('bob1')
    expect(executing()).toEqual(['ann1', 'ann2'])
    await end('ann1')
    expect(executing()).toEqual(['ann2', 'bob2'])

    await deploy({ per: { concurrency: 2 } })
    expect(executing()).toEqual(['ann2', 'ann3', 'bob2'])
  })
})

describe.each([
  ['a job', (limits) => limits],
  ['a key', (limits) => ({ per: limits })],
])('of %s', (_whose, limited) => {
  test('a concurrency that is raised, and then removed, lets waiting runs start at once', async () => {
    const { deploy, enqueue, executing } = await deployed(limited({ concurrency: 1 }))
    await enqueue('mail', runsOf('ann', 5))
    await deploy(limited({ concurrency: 3 }))
    expect(executing()).toEqual(runsOf('ann', 3))
    await deploy({})
    expect(executing()).toEqual(runsOf('ann', 5))
  })

  test.each([
    ['lowered', limited({ concurrency: 3 })],
    ['new', {}],
  ])('a %s concurrency stops no run, and starts none until fewer are running', async (_change, before) => {
    const { deploy, enqueue, end, executing } = await deployed(before)
    await enqueue('mail', runsOf('ann', 3))
    await deploy(limited({ concurrency: 2 }))
    await enqueue('mail', ['ann4', 'ann5'])
    expect(executing()).toEqual(runsOf('ann', 3))

    await end('ann1')
    expect(executing()).toEqual(['ann2', 'ann3'])
    await end('ann2')
    expect(executing()).toEqual(['ann3', 'ann4'])
  })

  test.each([
    ['raised', { limit: 3, every: '1s' }, [0, 0, 100, 1000, 1000]],
    ['lowered', { limit: 1, every: '1s' }, [0, 0, 1000, 2000, 3000]],
    ['given a shorter period', { limit: 2, every: 300 }, [0, 0, 300, 300, 600]],
    ['given a longer period', { limit: 2, every: 1500 }, [0, 0, 1500, 1500, 3000]],
    ['removed', undefined, [0, 0, 100, 100, 100]],
  ])('a rate that is %s applies to the runs that wait', async (_change, rate, expected) => {
    const { world, deploy, enqueue, starts } = await deployed(limited({ rate: { limit: 2, every: '1s' } }))
    await enqueue('mail', runsOf('ann', 5))
    await world.advance(100)
    await deploy(limited({ rate }))
    await world.advance('3s')
    expect(starts.map(({ at }) => at)).toEqual(expected)
  })

  test('a deploy that changes nothing gives no fresh allowance', async () => {
    const traits = limited({ concurrency: 2, rate: { limit: 3, every: '1h' } })
    const { deploy, enqueue, endInTurn, started } = await deployed(traits)
    await enqueue('mail', runsOf('ann', 5))
    await deploy(traits)
    expect(started()).toEqual(runsOf('ann', 2))
    await endInTurn()
    await deploy(traits)
    expect(started()).toEqual(runsOf('ann', 3))
  })

  test('the limits of a newer version hold for the workers of an older one', async () => {
    const { job, worker, enqueue, executing } = await tenants()
    job('mail', limited({ concurrency: 1 }))
    await worker({ version: 2 })
    job('mail', limited({ concurrency: 5 }))
    await worker({ version: 1 })
    await enqueue('mail', runsOf('ann', 3))
    expect(executing()).toEqual(['ann1'])
  })
})

test('a changed priority applies to the runs that wait', async () => {
  const { job, worker, enqueue, executing } = await tenants()
  job('mail', { priority: 1 })
  job('report')
  await worker({ concurrency: 1 })
  await enqueue('mail', runsOf('ann', 3))
  await enqueue('report', runsOf('bob', 3))

  job('report', { priority: 2 })
  await worker({ concurrency: 2 })

  expect(executing()).toEqual(['ann1', 'bob1', 'bob2'])
})

test('a changed `per.key` applies to runs that wait for their time or their conversation', async () => {
  const { world, deploy, enqueue, end, executing } = await deployed({ conversational: true })
  const scope = { tenant: 'acme' }
  await enqueue('mail', 'ann1', { conversationId: 'chat' })
  await enqueue('mail', 'bob1', { conversationId: 'chat', scope })
  await enqueue('mail', 'cy1', { after: 100, scope })
  await enqueue('mail', 'di1', { scope })

  await deploy({ conversational: true, per: { key: byTenant, concurrency: 1 } })
  await end('ann1')
  await world.advance(100)

  for (const label of ['di1', 'bob1', 'cy1']) {
    expect(executing()).toEqual([label])
    await end(label)
  }
})

describe('with more waiting runs than one commit can sort', () => {
  const backlog = runsOf('ann', MAX_BATCH + 20)

  test("a raised limit reaches a tenant behind another's backlog, though the Heart is killed meanwhile", async () => {
    const hourly = (limit: number) => ({ per: { rate: { limit, every: '1h' } }, run() {} })
    const { world, heart, job, worker, addHeart, enqueue, started } = await deployed(hourly(1))
    await enqueue('mail', [...backlog, ...runsOf('bob', 3)])
    job('mail', hourly(2))
    heart.wiring.aroundCommit = async (commit, mode) => {
      const result = await commit()
      if (mode === 'exclusive') heart.wiring.aroundCommit = (next) => next().finally(() => heart.wiring.crash())
      return result
    }
    await worker()
    expect([heart.wiring.dead, started().includes('bob2')]).toEqual([true, false])

    await addHeart()
    await world.advance('3s')

    expect(started().filter((label) => userOf(label) === 'bob')).toEqual(['bob1', 'bob2'])
  })

  test('keys that have become one never exceed its limit', async () => {
    const { job, worker, enqueue, executing, endInTurn, starts } = await tenants()
    job('mail')
    await enqueue('mail', [...backlog, ...times(5, (index) => `user${index}-`)], { scope: { tenant: 'acme' } })

    job('mail', { per: { key: byTenant, concurrency: 2 } })
    await worker()
    await endInTurn(3)

    expect(executing()).toHaveLength(2)
    expect(starts.map(({ beside }) => beside.length)).toEqual([1, 2, 2, 2, 2])
  })
})
