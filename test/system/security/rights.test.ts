import { PermissionViolationError } from '@nats-io/transport-node'
import { describe, expect, test } from 'vitest'
import { protocol } from '../../../events/contract/protocol.ts'
import { defineJob, JobDispatcher, ScheduleHeartbeat, Stethoscope } from '../../../index.ts'
import { startNats } from '../../support/nats.ts'
import { ask, NATS_CONF, ROLES, securedHeart } from './secured-heart.ts'

const later = { id: 'digest:ann', job: 'digest', after: '1h' } as const
const verbs = [...Object.keys(protocol), 'admin.batch', 'work.batch', 'log.batch']
const subjectsOf = (...roles: string[]) =>
  verbs.filter((verb) => roles.includes(verb.split('.')[0])).map((verb) => `heart.v1.${verb}`)
const FIRED = 'heart.v1.events.HeartbeatFired'
const inboxOf = (role: string) => `_INBOX.${role}.>`

/** The subjects that the server does not refuse. It answers in order, so refusals come before the answer to a flush. */
async function allowed(connection, deed: 'publish' | 'subscribe', subjects: string[]): Promise<string[]> {
  const refused = new Set()
  const status = connection.status()
  const reading = (async () => {
    for await (const { error } of status) if (error instanceof PermissionViolationError) refused.add(error.subject)
  })()
  for (const subject of subjects) connection[deed](subject, deed === 'subscribe' ? { callback() {} } : undefined)
  await connection.flush()
  await connection.close()
  await reading
  return subjects.filter((subject) => !refused.has(subject))
}

test('the four roles can do their work together', async () => {
  const { dispatcherAs } = await securedHeart()
  const ran = []
  const follow = defineJob({ name: 'follow', run: ({ userId, scope }) => void ran.push({ userId, scope }) })
  const lead = defineJob({
    name: 'lead',
    orchestrator: true,
    async run({ publish, enqueue, spend, progress }) {
      await progress('half')
      await spend(1)
      await enqueue(follow)
      await publish(new ScheduleHeartbeat({ id: 'follow', job: follow, after: 0 }))
    },
  })
  const fired = []
  const live = []
  const listener = await dispatcherAs('listener')
  const audit = Object.assign(new Stethoscope(), { onFired: (event) => void fired.push(event.heartbeatId) })
  await audit.attach(listener, { durable: 'audit' })
  await listener.subscribe({ family: 'JobEvent', jobType: 'lead' }, (event) => void live.push(event.type))
  await dispatcherAs('worker', { app: 'app', jobs: [lead, follow] })
  const operator = await dispatcherAs('operator', { jobs: [lead], worker: false })

  await operator.scheduleHeartbeat({ id: 'lead', job: lead, after: 0 }, 'ann', { scope: { tenant: 'acme' } })

  await expect.poll(() => ran).toEqual(Array(2).fill({ userId: 'ann', scope: { tenant: 'acme' } }))
  await expect.poll(() => fired).toEqual(['lead', 'follow'])
  await expect.poll(() => live).toEqual(['JobStarted', 'JobCompleted'])
  expect((await operator.explain('lead')).history.at(-1)).toMatchObject({ run: { state: 'completed' } })
})

test('a burst of events, which the Heart opens with a request, reaches a listener', async () => {
  const { dispatcherAs, connectAs } = await securedHeart()
  const listener = await connectAs('listener')
  const heard = listener.subscribe('heart.v1.events.HeartbeatScheduled', { callback() {} })
  await listener.flush()
  const operator = await dispatcherAs('operator')

  await Promise.all(Array.from({ length: 200 }, (_, n) => operator.scheduleHeartbeat({ ...later, id: `${n}` }, 'ann')))

  await expect.poll(() => heard.getReceived()).toBe(200)
})

describe.each([
  { role: 'heart', sends: [FIRED, '_INBOX.operator.reply'], reads: [FIRED, ...subjectsOf('admin', 'work', 'log')] },
  { role: 'operator', sends: subjectsOf('admin', 'log'), reads: [FIRED] },
  { role: 'worker', sends: subjectsOf('work'), reads: [] },
  { role: 'listener', sends: subjectsOf('log'), reads: [FIRED] },
])('the user $role', ({ role, sends, reads }) => {
  const subjects = [FIRED, ...subjectsOf('admin', 'work', 'log')]

  test('may publish to its own subjects, and to no others', async () => {
    const connection = await (await securedHeart()).connectAs(role)
    expect((await allowed(connection, 'publish', [...subjects, '_INBOX.operator.reply'])).sort()).toEqual(
      sends.toSorted(),
    )
  })

  test('may read its own subjects and its own replies, and no others', async () => {
    const connection = await (await securedHeart()).connectAs(role)
    const tried = [...subjects, ...ROLES.map(inboxOf)]
    expect(await allowed(connection, 'subscribe', tried)).toEqual([...reads, inboxOf(role)])
  })
})

test.each(['worker', 'listener'])("a wildcard shows a %s nothing of an operator's request or reply", async (role) => {
  const { connectAs, dispatcherAs } = await securedHeart()
  const connection = await connectAs(role)
  const seen = []
  for (const subject of ['>', '*.>', '_INBOX.>', '_INBOX.*.>', 'heart.v1.>', 'heart.v1.*.>'])
    connection.subscribe(subject, { callback: (error, message) => void (error || seen.push(message.subject)) })
  await connection.flush()

  await (await dispatcherAs('operator')).scheduleHeartbeat(later, 'ann')
  await connection.flush()

  expect(seen).toEqual([])
})

test.each(['worker', 'listener'])(
  "a dispatcher with a %s's credentials is told that it may not schedule",
  async (role) => {
    const { dispatcherAs } = await securedHeart()
    const dispatcher = await dispatcherAs(role)

    await expect(dispatcher.scheduleHeartbeat(later, 'ann')).rejects.toMatchObject({ code: 'FORBIDDEN' })
    await expect(dispatcher.getHeartbeat(later.id)).rejects.toMatchObject({ code: 'FORBIDDEN' })
    expect(await (await dispatcherAs('operator')).getHeartbeat(later.id)).toBeUndefined()
  },
)

test.each([
  ['worker', 'work.batch'],
  ['listener', 'log.batch'],
])("a %s's batch cannot carry an operator's request", async (role, subject) => {
  const { connectAs } = await securedHeart()
  const body = { ...later, userId: 'ann' }
  const row = { rowId: 'row', writtenAt: new Date(), request: { verb: 'schedule', ...body } }
  const requests = [
    { verb: 'schedule', ...body },
    { verb: 'admin.schedule', ...body },
    { verb: 'schedule', ...body, run: { id: 'no-run', lease: 'no-lease' } },
    { verb: 'removeUser', id: 'ann' },
    { verb: 'relay', ...row },
  ]

  const { replies } = await ask(await connectAs(role), subject, { requests })

  expect(replies.map(({ ok }) => ok)).toEqual(requests.map(() => false))
  const operator = await connectAs('operator')
  expect(await ask(operator, 'admin.listHeartbeats', {})).toEqual({ ok: true, heartbeats: [] })
  expect(await ask(operator, 'admin.batch', { requests: [requests[0]] })).toMatchObject({ replies: [{ ok: true }] })
})

test("the Heart does not reply to a subject under heart., where a reply would pass for the Heart's own word", async () => {
  const { connectAs } = await securedHeart()
  const listener = await connectAs('listener')
  const heard = listener.subscribe(FIRED, { callback() {} })
  await listener.flush()

  listener.publish('heart.v1.log.read', '{}', { reply: FIRED })
  // Reads are answered in order, so a reply to the first would have come before this one's.
  await ask(listener, 'log.read', {})

  expect(heard.getReceived()).toBe(0)
})

test('a wrong password, or none, is refused at the start', async () => {
  const { url } = await securedHeart()

  for (const nats of [url, url.replace('//', '//worker:wrong@')])
    await expect(new JobDispatcher({ nats }).start()).rejects.toMatchObject({ code: 'FORBIDDEN' })
})

test('the server does not start without its passwords', async () => {
  await expect(startNats({ config: NATS_CONF })).rejects.toThrow('NATS_HEART_PASSWORD')
})
