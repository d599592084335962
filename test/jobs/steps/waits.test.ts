import { describe, expect, test } from 'vitest'
import { defineJob } from '../../../index.ts'
import { gate } from '../../support/gate.ts'
import { auditQueues } from '../../support/queue-audit.ts'
import { fail, refusal, times } from '../../support/scene.ts'
import { stepScene } from '../../support/step-scene.ts'
import { at, buses, everywhere } from '../../support/world.ts'

describe.each(everywhere)('$bus on $store', (setting) => {
  test('a sleep of days outlasts its worker and its Heart, and uses no attempt', async () => {
    const { world, heart, durable, start, calls } = await stepScene(setting)
    durable('later', ({ sleep }) => sleep('three days', '3d').then(() => 'awake'), { retry: { attempts: 1 } })
    const first = await start()
    const id = await first.enqueue('later')
    await world.settle()

    const waiting = [{ kind: 'sleep', name: 'three days', until: at('2027-01-07T10:00Z') }]
    const run = await first.getRun(id)
    expect([run.state, run.waiting, run.blockedBy]).toEqual(['pending', waiting, undefined])
    expect(world.eventsOf('JobWaiting')).toMatchObject([{ snapshot: { jobId: id }, waiting }])
    expect(await auditQueues(world.store)).toEqual([])
    first.wiring.crash()
    heart.wiring.crash()
    await world.settle()

    await world.heart()
    const second = await start()
    await world.skipTo('2027-01-07T09:59:58Z')
    await world.advance(1999)
    expect(calls).toHaveLength(1)
    await world.advance(1)
    expect(calls.map(({ attempt }) => attempt)).toEqual([1, 1])
    expect(await second.getRun(id)).toMatchObject({ state: 'completed', result: 'awake', attempts: 1 })
    expect(world.eventsOf('JobRetrying')).toEqual([])
  })

  test('messages that are sent before the run starts are received in order, and it never suspends', async () => {
    const { world, durable, start, calls } = await stepScene(setting)
    durable('inbox', async ({ receive }) => [await receive('b'), await receive(['a', 'b']), await receive(['b', 'a'])])
    const dispatcher = await start()
    const id = await dispatcher.enqueue('inbox', undefined, { after: '1s' })
    for (const [index, name] of ['a', 'c', 'b', 'b'].entries())
      expect(await dispatcher.send(id, name, index)).toEqual({ outcome: 'sent' })
    await world.advance('1s')

    expect((await dispatcher.getRun(id)).result).toEqual([
      { name: 'b', data: 2 },
      { name: 'a', data: 0 },
      { name: 'b', data: 3 },
    ])
    expect(calls).toHaveLength(1)
  })

  test('a message that is sent just as the run suspends wakes it', async () => {
    const { world, durable, start } = await stepScene(setting)
    durable('approval', ({ receive }) => receive('go'))
    const [worker, operator] = [await start(), await start({ jobs: [] })]
    const [suspending, sent] = [gate(), gate()]
    worker.wiring.intercept = (_subject, body, send) => {
      if (!body.includes('"outcome":"waiting"')) return send()
      suspending.open()
      return sent.opened.then(send)
    }
    const id = await operator.enqueue('approval')
    await suspending.opened
    await operator.send(id, 'go', 1)
    sent.open()
    await world.settle()

    expect(await operator.getRun(id)).toMatchObject({ state: 'completed', result: { name: 'go', data: 1 } })
  })

  test('many messages at once, through two Hearts, are each received once and in the order of each sender', async () => {
    const { world, durable, start } = await stepScene(setting)
    if (setting.bus === 'nats' && setting.store === 'postgres') await world.heart()
    durable('collect', async ({ receive }) => {
      const received = []
      while (received.length < 40) received.push((await receive('note')).data)
      return received
    })
    const [one, other] = [await start(), await start()]
    const id = await one.enqueue('collect')
    await Promise.all(times(20, (index) => [one.send(id, 'note', index), other.send(id, 'note', 100 + index)]).flat())

    const { result } = await world.finish(one.waitForRun(id))
    expect(result.filter((data) => data < 100)).toEqual(times(20, (index) => index))
    expect(result.filter((data) => data >= 100)).toEqual(times(20, (index) => 100 + index))
  })
})

describe.each(buses)('$bus on $store', (setting) => {
  test('a receive that timed out times out in the replay too, though its message has come since', async () => {
    const { world, durable, start } = await stepScene(setting)
    const seen = []
    durable('approval', async ({ receive, sleep }) => {
      seen.push(await receive('go', { timeout: '1s' }))
      await sleep('pause', '2s')
      return receive('go')
    })
    const dispatcher = await start()
    const id = await dispatcher.enqueue('approval')
    await world.advance('2s')
    await dispatcher.send(id, 'go', 'late')
    await world.advance('1s')

    expect(seen).toEqual([undefined, undefined])
    expect((await dispatcher.getRun(id)).result).toEqual({ name: 'go', data: 'late' })
  })

  test('a message that comes after the timeout is late, even if no worker has taken the run since', async () => {
    const { world, durable, start } = await stepScene(setting)
    durable('approval', async ({ receive }) => (await receive('go', { timeout: '1s' })) ?? 'timed out')
    const dispatcher = await start()
    const id = await dispatcher.enqueue('approval')
    await world.settle()
    world.clock.setWallTime(at('10:00:02').getTime())
    await dispatcher.send(id, 'go')
    await world.advance('1s')

    expect((await dispatcher.getRun(id)).result).toBe('timed out')
  })

  test('`catch` cannot swallow a sleep, and `finally` runs only in the execution that gets past it', async () => {
    const { world, durable, start } = await stepScene(setting)
    const reached = []
    durable('guarded', async ({ sleep }) => {
      try {
        await sleep('nap', '5s')
      } catch {
        reached.push('catch')
      } finally {
        reached.push('finally')
      }
    })
    await (await start()).enqueue('guarded')
    await world.advance(4999)
    expect(reached).toEqual([])
    await world.advance(1)
    expect(reached).toEqual(['finally'])
  })

  test('a step that is executing beside a receive runs once when the message arrives', async () => {
    const { world, durable, work, ran, start, calls } = await stepScene(setting)
    durable('both', ({ step, receive }) =>
      Promise.all([
        step(
          'A',
          work('A', () => world.sleep('5s').then(() => 'A')),
        ),
        receive('go'),
      ]),
    )
    const dispatcher = await start()
    const id = await dispatcher.enqueue('both')
    await world.advance('1s')
    await dispatcher.send(id, 'go', 1)
    await world.advance('4s')

    expect([ran, calls.length]).toEqual([['A'], 1])
    expect((await dispatcher.getRun(id)).result).toEqual(['A', { name: 'go', data: 1 }])
  })

  test('a message wins its race against a long step without waiting for the step', async () => {
    const { world, durable, start } = await stepScene(setting)
    let winner
    durable('stoppable', async ({ step, receive }) => {
      winner = await Promise.race([step('long', () => world.sleep('20s')), receive('stop')])
    })
    const dispatcher = await start()
    await dispatcher.send(await dispatcher.enqueue('stoppable'), 'other')
    await world.advance('2s')
    await dispatcher.send(world.eventsOf('JobStarted')[0].snapshot.jobId, 'stop')
    await world.advance('1s')

    expect(winner).toEqual({ name: 'stop', data: undefined })
  })

  test('Promise.allSettled works over a step, a failure, a sleep, a message and a child', async () => {
    const { world, durable, work, ran, start } = await stepScene(setting)
    durable('child', ({ sleep }) => sleep('nap', '1s').then(() => 'child'))
    durable('mix', async ({ step, sleep, receive, call }) => {
      const asked = [step('ok', work('ok')), step('bad', work('bad', fail)), sleep('nap', '3s'), receive('go')]
      const settled = await Promise.allSettled([...asked, call('child', 'child')])
      return settled.map((one) => one.value ?? one.reason?.message ?? null)
    })
    const dispatcher = await start()
    const id = await dispatcher.enqueue('mix')
    await world.advance('2s')
    expect((await dispatcher.getRun(id)).waiting.map(({ kind }) => kind)).toEqual(['sleep', 'message'])
    await dispatcher.send(id, 'go', 1)
    await world.advance('1s')

    expect(ran).toEqual(['ok', 'bad'])
    expect((await dispatcher.getRun(id)).result).toEqual(['ok', 'boom', null, { name: 'go', data: 1 }, 'child'])
  })

  test('a wait that is already over does not suspend the run', async () => {
    const { world, durable, start, calls } = await stepScene(setting)
    durable('prompt', async ({ sleep, receive }) => {
      await sleep('none', 0)
      await sleep('past', at('09:00'))
      return (await receive('go', { timeout: 0 })) ?? 'nothing'
    })
    const dispatcher = await start()
    const id = await dispatcher.enqueue('prompt')
    await world.settle()

    expect([(await dispatcher.getRun(id)).result, calls.length]).toEqual(['nothing', 1])
    expect(world.eventsOf('JobWaiting')).toEqual([])
  })

  test("the job's timeout bounds each execution, and not the wait", async () => {
    const { world, durable, start } = await stepScene(setting)
    const run = async ({ step, sleep }) => {
      await step('before', () => world.sleep('2s'))
      await sleep('nap', '5s')
      await step('after', () => world.sleep('2s'))
    }
    durable('bounded', run, { timeout: '3s' })
    const dispatcher = await start()
    const id = await dispatcher.enqueue('bounded')
    await world.advance('9s')

    expect(await dispatcher.getRun(id)).toMatchObject({ state: 'completed', attempts: 1 })
  })

  test('a message with the same name and key is delivered once, and one to a run that has ended says so', async () => {
    const { world, durable, start } = await stepScene(setting)
    durable('clicks', async ({ receive }) => [(await receive('click')).data, (await receive('click')).data])
    const dispatcher = await start()
    const id = await dispatcher.enqueue('clicks')
    for (const [data, idempotencyKey] of [
      [1, 'a'],
      [2, 'a'],
      [3, 'b'],
    ]) {
      await world.settle()
      expect(await dispatcher.send(id, 'click', data, { idempotencyKey })).toEqual({ outcome: 'sent' })
    }
    await world.settle()

    expect((await dispatcher.getRun(id)).result).toEqual([1, 3])
    expect(await dispatcher.send(id, 'click')).toEqual({ outcome: 'ended' })
    await expect(dispatcher.send('nobody', 'click')).rejects.toEqual(refusal('NOT_FOUND', 'nobody'))
  })

  test('a deploy adds a step before the one that a run waits at: it runs, and the others keep their results', async () => {
    const { world, work, ran, start } = await stepScene(setting)
    const version = (isNew) =>
      defineJob({
        name: 'order',
        async run({ step, receive }) {
          if (isNew) await step('check', work('check'))
          const reserved = await step(
            'reserve',
            work('reserve', () => (isNew ? 'new' : 'old')),
          )
          await receive('paid')
          await step('ship', work(`ship ${reserved}`))
        },
      })
    const old = await start({ jobs: [version(false)] })
    const id = await old.enqueue('order')
    await world.settle()
    await world.finish(old.stop())

    await (await start({ jobs: [version(true)] })).send(id, 'paid')
    await world.settle()
    expect(ran).toEqual(['reserve', 'check', 'ship old'])
  })

  test('a deploy that changes the length of a sleep leaves its recorded deadline', async () => {
    const { world, durable, start, starts } = await stepScene(setting)
    let length = '5s'
    durable('nap', ({ sleep, receive }) => Promise.all([sleep('nap', length), receive('poke')]))
    const dispatcher = await start()
    const id = await dispatcher.enqueue('nap')
    await world.advance('1s')
    length = '1h'
    await dispatcher.send(id, 'poke')
    await world.advance('4s')

    expect(starts()).toEqual(['10:00', '10:00:01', '10:00:05'])
    expect((await dispatcher.getRun(id)).state).toBe('completed')
  })
})
