import { describe, expect, test } from 'vitest'
import { MemoryStore, Stethoscope } from '../../../index.ts'
import { ERROR, fail, scene, times, WARN } from '../../support/scene.ts'
import { buses } from '../../support/world.ts'

const upTo = (count) => times(count, (index) => index + 1)

/** `emit` causes so many heartbeat events, and `observe` notes the `seq` of each that it has handled. */
async function listening(setting) {
  const stage = await scene(setting)
  const dispatcher = await stage.world.dispatcher()
  return {
    ...stage,
    dispatcher,
    async emit(count) {
      await Promise.all(times(count, () => dispatcher.cancelHeartbeat('h')))
      await stage.world.settle()
    },
    async observe(handle = (_event) => {}) {
      const seqs = []
      const stethoscope = new Stethoscope()
      stethoscope.onEvent = async (event) => {
        await handle(event)
        seqs.push(event.seq)
      }
      await stethoscope.attach(dispatcher)
      return { seqs, stethoscope }
    },
  }
}

describe.each(buses)('observers, $bus', (setting) => {
  test('one hears from its attach to its detach', async () => {
    const { world, dispatcher, emit, observe } = await listening(setting)
    await emit(2)
    const { seqs, stethoscope } = await observe()
    await emit(2)
    await stethoscope.detach()
    await stethoscope.detach()
    await emit(2)
    await stethoscope.attach(dispatcher)
    await emit(1)
    await world.advance('2s')
    expect(seqs).toEqual([3, 4, 7])
  })

  test('a slow one is awaited, delays only itself, and is drained by its detach', async () => {
    const { world, emit, observe } = await listening(setting)
    const [slow, quick] = [await observe(() => world.sleep('1s')), await observe()]
    await emit(5)
    expect([slow.seqs, quick.seqs]).toEqual([[], upTo(5)])
    await world.advance('2s')
    expect(slow.seqs).toEqual([1, 2])
    await world.finish(slow.stethoscope.detach())
    expect(slow.seqs).toEqual(upTo(5))
  })

  test('one that throws is logged, and goes on with the next event', async () => {
    const { world, emit, observe, logged } = await listening(setting)
    const [throwing, other] = [await observe(({ seq }) => seq === 2 && fail()), await observe()]
    await emit(3)
    await world.advance('2s')
    expect([throwing.seqs, other.seqs]).toEqual([[1, 3], upTo(3)])
    expect(logged(ERROR, 'observer threw')).toMatchObject([{ err: { message: 'boom' } }])
  })

  test('one may await its own detach', async () => {
    const { emit, observe } = await listening(setting)
    const once = await observe(() => once.stethoscope.detach())
    await emit(1)
    await emit(1)
    expect(once.seqs).toEqual([1])
  })

  test('after an overflow one catches up from the log, and gets each event once', async () => {
    const { world, dispatcher, observe } = await listening(setting)
    const { seqs } = await observe(({ seq }) => seq === 1 && world.sleep('1s'))
    let reads = 0
    dispatcher.wiring.intercept = (subject, _body, send) =>
      send().finally(() => subject.endsWith('log.read') && reads++)
    const spec = { job: 'work', after: '1h', input: 'x'.repeat(250_000) }
    await Promise.all(times(30, (index) => dispatcher.scheduleHeartbeat({ id: `h${index}`, ...spec }, 'ann')))
    await world.advance('2s')
    expect(seqs).toEqual(upTo(60))
    expect(reads).toBeGreaterThan(5)
  })

  test('job events that overflow are dropped, counted and logged', async () => {
    const { world, job, start, logged } = await scene(setting)
    const text = 'x'.repeat(250_000)
    const chatty = job('chatty', { run: ({ progress }) => Promise.all(times(50, (n) => progress({ n, text }))) })
    const dispatcher = await start()
    const heard = []
    await dispatcher.subscribe(
      { family: 'OperationalEvent' },
      ({ data }) => heard.push(data.n) > 1 || world.sleep('1s'),
    )
    await dispatcher.enqueue(chatty)
    await world.advance('2s')
    expect(heard).toEqual(times(heard.length, (n) => n))
    expect(logged(WARN, 'lost job events')).toMatchObject([{ dropped: 50 - heard.length }])
  })

  test('a gap in `seq` is filled from the log at once', async () => {
    const { dispatcher, emit, observe } = await listening(setting)
    const { seqs } = await observe()
    dispatcher.wiring.hears = (_subject, body) => JSON.parse(body).seq % 4 === 1
    await emit(9)
    expect(seqs).toEqual(upTo(9))
  })

  test('events that were never published are found within a second', async () => {
    const { world, dispatcher, emit, observe } = await listening(setting)
    const { seqs } = await observe()
    dispatcher.wiring.hears = () => false
    await emit(1500)
    expect(seqs).toEqual([])
    await world.advance('1s')
    expect(seqs).toEqual(upTo(1500))
  })

  test('a detach fetches what the bus had yet to bring', async () => {
    const { dispatcher, emit, observe } = await listening(setting)
    const { seqs, stethoscope } = await observe()
    dispatcher.wiring.hears = () => false
    await emit(3)
    await stethoscope.detach()
    expect(seqs).toEqual(upTo(3))
  })

  test("one goes on through a Heart's restart, and follows a Heart that forgot its log", async () => {
    const { world, heart, emit, observe } = await listening(setting)
    const { seqs } = await observe()
    await emit(2)
    heart.wiring.crash()
    await world.advance('12s')
    const next = await world.heart()
    await emit(2)
    await world.advance('3s')
    await world.finish(next.stop())
    await world.heart({ store: new MemoryStore() })
    await emit(2)
    await world.advance('3s')
    expect(seqs).toEqual([1, 2, 3, 4, 1, 2])
  })

  test('one that is attached before the start listens from the start, and is drained by the stop', async () => {
    const { world } = await scene(setting)
    const dispatcher = world.idleDispatcher()
    const seqs = []
    await dispatcher.subscribe({}, ({ seq }) => world.sleep('1s').then(() => seqs.push(seq)))
    await world.finish(dispatcher.start())
    await Promise.all(times(3, () => dispatcher.cancelHeartbeat('h')))
    await world.finish(dispatcher.stop())
    expect(seqs).toEqual(upTo(3))
  })

  test('one that never returns does not keep its dispatcher from stopping', async () => {
    const { world, dispatcher, emit, observe } = await listening(setting)
    await observe(() => new Promise(() => {}))
    await emit(1)
    await world.finish(dispatcher.stop({ timeout: '1s' }))
    await expect(dispatcher.getRun('r')).rejects.toMatchObject({ code: 'NOT_STARTED' })
  })
})
