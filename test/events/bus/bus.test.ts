import { pino } from 'pino'
import { describe, expect, onTestFinished, test } from 'vitest'
import type { Bus } from '../../../events/bus/bus.ts'
import { LocalBus } from '../../../events/bus/local-bus.ts'
import { NatsBus } from '../../../events/bus/nats-bus.ts'
import { systemClock } from '../../../events/runtime/clock.ts'
import { startNats } from '../../support/nats.ts'
import { onlyInFullSuite } from '../../support/quick-suite.ts'

const PATIENT = 60_000
const ODD_TEXT = '"\\ \r\nPUB x 0\r\n é 🫀 \0'

/** Each gives the way to open ends of one bus. */
const kinds = {
  async 'in-process'() {
    const bus = new LocalBus(systemClock)
    return async () => bus
  },
  async NATS() {
    const server = await startNats()
    onTestFinished(() => server.stop())
    return async () => {
      const bus = new NatsBus(server.url, pino({ level: 'silent' }))
      onTestFinished(() => bus.close())
      await bus.open()
      return bus
    }
  },
}

/** A round trip, after which the server has all that this end sent, and this end all that the server had for it. */
function roundTrip(bus: Bus) {
  return bus.request('nobody.home', '', PATIENT).catch(() => {})
}

async function listening(bus: Bus, subject: string) {
  const heard: string[] = []
  const unsubscribe = bus.subscribe(subject, (body) => heard.push(body))
  await roundTrip(bus)
  return { heard, unsubscribe }
}

const messages = (subject: string, ...bodies: string[]) => bodies.map((body) => ({ subject, body: () => body }))

describe.each(['in-process', ...onlyInFullSuite('NATS')])('the %s bus', (kind) => {
  async function ends() {
    const open = await kinds[kind]()
    return { one: await open(), other: await open(), open }
  }

  test('carries a request to its responder, and the reply back, as the same text', async () => {
    const { one, other } = await ends()
    other.serve('shop.', async (subject, body) => `${subject} ${body}`)
    await roundTrip(other)
    expect(one.connected).toBe(true)
    // The second request is sent to the responder that answered the first.
    for (const verb of ['buy', 'sell'])
      expect(await one.request(`shop.${verb}`, ODD_TEXT, PATIENT)).toBe(`shop.${verb} ${ODD_TEXT}`)
  })

  test('pairs each reply with its request, in whatever order they are answered', async () => {
    const { one, other } = await ends()
    const waiting = []
    other.serve('shop.', (_subject, body) => {
      const reply = new Promise<string>((resolve) => waiting.unshift(() => resolve(body)))
      if (waiting.length === 3) for (const answer of waiting) answer()
      return reply
    })
    await roundTrip(other)
    const bodies = ['a', 'b', 'c']
    expect(await Promise.all(bodies.map((body) => one.request('shop.buy', body, PATIENT)))).toEqual(bodies)
  })

  test('gives each request to one responder of several, and goes on when that one leaves', async () => {
    const { one, other, open } = await ends()
    const asked = []
    const responders = [other, await open()].map((bus, index) => ({
      bus,
      leave: bus.serve('shop.', async (_subject, body) => {
        asked.push(body)
        return String(index)
      }),
    }))
    for (const { bus } of responders) await roundTrip(bus)
    const first = Number(await one.request('shop.buy', 'a', PATIENT))
    responders[first].leave()
    await roundTrip(responders[first].bus)
    expect(Number(await one.request('shop.buy', 'b', PATIENT))).toBe(1 - first)
    expect(asked).toEqual(['a', 'b'])
  })

  test('says HEART_UNAVAILABLE when nobody serves a subject, or its responder is silent', async () => {
    const { one, other } = await ends()
    other.serve('shop.', () => new Promise(() => {}))
    await roundTrip(other)
    await expect(one.request('bank.pay', '', 10 * PATIENT)).rejects.toMatchObject({ code: 'HEART_UNAVAILABLE' })
    await expect(one.request('shop.buy', '', 20)).rejects.toMatchObject({ code: 'HEART_UNAVAILABLE' })
  })

  test('carries a message of nearly `maxPayload`, which is 1 MiB', async () => {
    const { one, other } = await ends()
    other.serve('shop.', async (_subject, body) => body)
    await roundTrip(other)
    expect(one.maxPayload).toBe(1024 * 1024)
    const body = 'x'.repeat(one.maxPayload - 512)
    expect(await one.request('shop.buy', body, PATIENT)).toBe(body)
  })

  test.each([3, 500])('publishes %i messages in order, to all who subscribe to their subject', async (count) => {
    const { one, other, open } = await ends()
    const listeners = [await listening(other, 'news.a'), await listening(await open(), 'news.a')]
    const elsewhere = await listening(other, 'news.b')
    const bodies = Array.from({ length: count }, (_, index) => `${index} ${ODD_TEXT}`)
    one.publish(messages('news.a', ...bodies))
    one.publish([...messages('news.a', 'last'), ...messages('news.b', 'b')])
    for (const { heard } of listeners) await expect.poll(() => heard).toEqual([...bodies, 'last'])
    await expect.poll(() => elsewhere.heard).toEqual(['b'])
  })

  test('a listener hears nothing after it unsubscribes, and its neighbour goes on', async () => {
    const { one, other } = await ends()
    const [leaving, staying] = [await listening(other, 'news.a'), await listening(other, 'news.a')]
    leaving.unsubscribe()
    one.publish(messages('news.a', 'a'))
    await expect.poll(() => staying.heard).toEqual(['a'])
    expect(leaving.heard).toEqual([])
  })

  test('hardly writes a batch that nobody hears, and sends the next to whoever has come since', async () => {
    const { one, other } = await ends()
    const witness = await listening(other, 'news.b')
    let written = 0
    const batch = Array(100).fill({ subject: 'news.a', body: () => String(++written) })
    one.publish([...batch, ...messages('news.b', 'done')])
    await expect.poll(() => witness.heard).toEqual(['done'])
    expect(written).toBeLessThanOrEqual(1)
    const late = await listening(other, 'news.a')
    one.publish(batch)
    await expect.poll(() => late.heard.length).toBe(100)
  })
})
