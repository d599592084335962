import { describe, expect, test } from 'vitest'
import { createScene } from '../../support/policy-scene.ts'
import { lost } from '../../support/process-wiring.ts'
import { Recorder, range } from '../../support/recorder.ts'
import { everywhere } from '../../support/world.ts'

describe.each(everywhere)('on $bus and $store', (setting) => {
  async function auditScene() {
    const scene = await createScene(setting, { retention: { events: '1h' } })
    const { world } = scene
    const operator = await world.dispatcher()
    return {
      ...scene,
      /** Adds so many events to the log. */
      async emit(count) {
        await Promise.all(range(1, count).map((index) => operator.cancelHeartbeat(`id:${index}`)))
        await world.settle()
      },
      /** A sink in a process of its own. */
      async attach(durable, then?) {
        const [host, sink] = [await world.dispatcher(), new Recorder(then)]
        await sink.attach(host, { durable })
        await world.settle()
        return Object.assign(sink, { host })
      },
    }
  }

  test('a sink resumes where its name left off, after a restart of itself and of the Heart', async () => {
    const { world, emit, attach, downUntil } = await auditScene()
    await emit(2)
    const first = await attach('audit')
    await emit(2)
    await world.finish(first.host.stop())
    await emit(2)
    await downUntil('10:30')

    const [second, other] = [await attach('audit'), await attach('other')]
    await downUntil('10:40')
    await emit(1)

    expect([first.heard, second.heard, other.heard]).toEqual([range(1, 4), range(5, 7), range(1, 7)])
  })

  test('one that dies at event 100, before its cursor moves, resumes in order at or before it', async () => {
    const { world, emit, attach } = await auditScene()
    const doomed = await attach('audit', ({ seq }) => seq === 100 && lost(doomed.host.wiring.crash()))
    await emit(60)
    await emit(40)
    expect(doomed.heard).toEqual(range(1, 100))
    await emit(20_000)

    const heir = await attach('audit')
    await world.advance('6s')

    expect(heir.heard[0]).toBeLessThanOrEqual(100)
    expect(heir.heard).toEqual(range(heir.heard[0], 20_100))
  })

  test('an event whose method throws is tried again after longer and longer waits, before any later one', async () => {
    const { world, emit, attach } = await auditScene()
    const tries = []
    const sink = await attach('audit', ({ seq }) => {
      if (seq === 2 && tries.push(world.clock.now()) <= 3) throw new Error('The archive is down.')
    })
    const other = await attach('other')

    await emit(3)
    expect([sink.heard, other.heard]).toEqual([range(1, 2), range(1, 3)])
    await world.advance('2s')

    expect(sink.heard).toEqual([1, 2, 2, 2, 2, 3])
    expect(tries.slice(1).map((time, index) => time - tries[index])).toEqual([100, 200, 400])
  })

  test('one that is detached while it fails leaves that event to the next', async () => {
    const { world, emit, attach } = await auditScene()
    const failing = await attach('audit', ({ seq }) => seq === 2 && Promise.reject(new Error('The archive is down.')))
    await emit(3)
    await world.finish(failing.detach())
    expect((await attach('audit')).heard).toEqual([2, 3])
  })

  test('of several under one name one is active, however slow, and another takes over when it dies', async () => {
    const { world, emit, attach } = await auditScene()
    const active = await attach('audit', ({ seq }) => seq === 1 && world.sleep('7s'))
    const standby = await attach('audit')
    await emit(2)
    await world.advance('8s')
    expect([active.heard, standby.heard]).toEqual([[1, 2], []])

    active.host.wiring.freeze()
    await emit(2)
    await world.advance('6s')
    expect(standby.heard).toEqual([3, 4])

    active.host.wiring.thaw()
    await world.advance('1s')
    await emit(1)
    expect(standby.heard).toEqual([3, 4, 5])
    expect(active.heard).not.toContain(5)
  })

  test('`onGap` tells a name what retention took from it, and a new name starts at the oldest event kept', async () => {
    const { world, emit, attach, visit } = await auditScene()
    await world.finish((await attach('never-read')).detach())
    await emit(2)
    await world.finish((await attach('audit')).detach())
    await emit(3)
    await visit('10:50')
    await emit(2)
    await visit('11:10')

    expect((await attach('audit')).heard).toEqual([{ from: 3, to: 5 }, 6, 7])
    expect((await attach('never-read')).heard).toEqual([{ from: 1, to: 5 }, 6, 7])
    expect((await attach('new')).heard).toEqual([6, 7])
  })

  test('a gap that reaches the end of the log is told once', async () => {
    const { world, emit, attach, visit } = await auditScene()
    await emit(1)
    await world.finish((await attach('audit')).detach())
    await emit(2)
    await visit('12:00')

    const sink = await attach('audit')
    await world.advance('2s')
    await emit(1)

    expect(sink.heard).toEqual([{ from: 2, to: 3 }, 4])
  })
})
