import type { Studio } from './studio.ts'

const never = () => new Promise(() => {})

function jobsOf({ defineJob, PermanentError, ScheduleHeartbeat, CancelHeartbeat }, z, { clock }: Studio, database) {
  const failWith = (error: Error) => () => Promise.reject(error)
  return [
    { name: 'digest', input: z.object({ lang: z.string() }), conversational: true, concurrency: 5, run() {} },
    { name: 'flaky', retry: { attempts: 2, backoff: '1s' }, run: failWith(new Error('Not yet')) },
    { name: 'broken', run: failWith(new PermanentError('Never')) },
    { name: 'slow', run: () => new Promise((done) => clock.after(2500, () => done(undefined))) },
    { name: 'stuck', run: never },
    { name: 'hung', timeout: '500ms', retry: { attempts: 1 }, run: never },
    { name: 'purge', cron: '0 3 * * *', timeZone: 'Europe/Paris', missed: 'skip', run() {} },
    { name: 'meddler', retry: { attempts: 1 }, run: ({ enqueue }) => enqueue('flaky') },
    {
      name: 'agent',
      orchestrator: true,
      async run({ enqueue, publish, reschedule, progress, spend }) {
        await progress({ percent: 50 })
        await spend(2)
        await enqueue('digest', { lang: 'de' }, { after: '1d' })
        await publish(new ScheduleHeartbeat({ id: 'child', job: 'digest', input: { lang: 'it' }, after: '1d' }))
        await publish(new CancelHeartbeat('child'))
        await reschedule({ after: '1d' })
        database.transaction(() => enqueue('digest', { lang: 'pt' }, { after: '1d', tx: database }))()
      },
    },
    {
      name: 'superseded',
      orchestrator: true,
      async run({ reschedule }) {
        await new Promise((done) => clock.after(500, () => done(undefined)))
        await reschedule({ after: '1d' })
      },
    },
  ].map((definition) => defineJob(definition))
}

/** Has the release's dispatchers send every verb, and bring about every type of event. */
export async function play(studio: Studio, release, z, Database): Promise<void> {
  const database = new Database(':memory:')
  const jobs = jobsOf(release, z, studio, database)
  const workerOptions = { app: 'shop', version: 2, jobs, lease: '6s' }
  const operator = await studio.dispatcher({ app: 'shop', jobs, worker: false })
  const first = await studio.dispatcher({ ...workerOptions, database })
  const done = (call) => studio.finish(call)
  const ask = (verb: string, request = {}) => done(operator.service.client.call(verb, request))
  const schedule = (spec: object, userId = 'ann') =>
    done(operator.scheduleHeartbeat(spec, userId, { scope: { tenant: 'acme' } }))
  const digest = { job: 'digest', input: { lang: 'fr' } }

  // Every field of a plan, and every action of an operator.
  const policies = {
    missed: 'all',
    overlap: 'wait',
    maxLateness: '1h',
    spread: '10m',
    maxFires: 9,
    pauseAfterFailures: 3,
  }
  const recurrence = release.Recurrence.Cron('0 8 * * 1-5', 'Europe/Paris')
  const daily = {
    id: 'daily',
    ...digest,
    ...policies,
    recurrence,
    until: new Date('2028-01-01'),
    conversationId: 'chat',
  }
  await schedule(daily)
  await schedule({ ...daily, input: { lang: 'en' }, budget: { runs: 50, cost: 10 } })
  for (const action of ['pause', 'pause', 'resume', 'trigger']) await done(operator[`${action}Heartbeat`]('daily'))
  const later = (id: string) => operator.scheduleHeartbeat({ id, ...digest, runAt: '2027-02-01T08:00:00+01:00' }, 'bob')
  await done(Promise.all([later('a'), later('b'), operator.cancelHeartbeat('a'), operator.cancelHeartbeat('absent')]))
  const keyed = { userId: 'bob', after: '1d', idempotencyKey: 'once', scope: { tenant: 'acme' }, budget: { runs: 2 } }
  for (let time = 0; time < 2; time++) await done(operator.enqueue('digest', { lang: 'fr' }, keyed))

  // Refusals.
  await done(operator.pauseHeartbeat('absent'))
  await done(operator.enqueue('nobody'))
  await done(operator.enqueue('flaky', undefined, { userId: 'banned' }))
  await schedule({ id: 'bad', ...digest, recurrence: { cron: '61 * * * *' } })
  await schedule({ id: 'refused', ...digest, after: 0 }, 'banned')
  await ask('work.enqueue', { job: 'flaky', run: { id: 'absent', lease: 'stale' } })

  // Runs that complete, ask for more, fail and are retried.
  const agent = await schedule({ id: 'agent', job: 'agent', after: 0, budget: { runs: 10, cost: 100 } })
  await studio.advance(1500)
  const broken = await done(operator.enqueue('broken'))
  await done(operator.retryRun(broken))
  for (const job of ['meddler', 'hung', 'flaky']) {
    await done(operator.enqueue(job))
    await studio.advance(1100)
  }
  await schedule({ id: 'superseded', job: 'superseded', after: 0 })
  await schedule({ id: 'superseded', job: 'superseded', after: '2d' })
  await studio.advance(1000)

  // Heartbeats that skip, pause themselves and end.
  const everySecond = { after: 0, recurrence: { every: '1s' } }
  await schedule({ id: 'overlap', job: 'slow', ...everySecond, maxFires: 2 })
  await studio.advance(6100)
  await schedule({ id: 'failing', job: 'broken', ...everySecond, pauseAfterFailures: 1 })
  await schedule({ id: 'spent', ...digest, ...everySecond, budget: { runs: 1 } })
  await studio.advance(2100)
  await schedule({ id: 'until', ...digest, ...everySecond, until: new Date(studio.clock.now() + 500) })
  await studio.advance(1100)

  // Outbox rows: one of each kind, and one that the Heart refuses.
  database.transaction(() => {
    first.scheduleHeartbeat({ id: 'outbox', ...digest, after: '1d' }, 'ann', { tx: database })
    first.cancelHeartbeat('b', { tx: database })
    first.enqueue('digest', { lang: 'es' }, { after: '1d', tx: database })
    first.enqueue('nobody', undefined, { tx: database })
  })()
  await studio.advance(2000)

  // A worker dies with a run, and its heir hands that run back when it stops.
  await done(operator.enqueue('stuck'))
  await studio.advance(2500)
  first.wiring.crash()
  const heir = await studio.dispatcher({ ...workerOptions, version: 1 })
  await studio.advance(12_000)
  await done(heir.stop({ timeout: 0 }))

  // An outage.
  await schedule({ id: 'missed', ...digest, recurrence: { every: '10m' }, missed: 'skip' })
  await schedule({ id: 'late', ...digest, after: '10m', maxLateness: '1m' })
  await schedule({ id: 'caught-up', ...digest, recurrence: { every: '10m' } })
  studio.jumpTo('2027-01-04T10:45:00Z')
  await studio.advance(1500)

  // Every read.
  const { workflowId } = agent.heartbeat
  await done(operator.getHeartbeat('daily'))
  await done(operator.getRun(broken))
  await ask('admin.getWorkflow', { id: workflowId })
  await ask('admin.getJob', { id: 'digest' })
  const { cursor } = await ask('admin.listHeartbeats', { limit: 2 })
  await ask('admin.listHeartbeats', { cursor })
  await ask('admin.listHeartbeats', { userId: 'ann', job: 'digest', state: 'active', idPrefix: 'd' })
  await ask('admin.listRuns', { workflowId, heartbeatId: 'agent', state: 'completed', newestFirst: true })
  await ask('admin.upcoming', { limit: 3 })
  await ask('admin.activity', { since: '2027-01-04T00:00:00Z' })
  const { lines } = await ask('admin.export')
  await ask('admin.import', { line: lines.at(-1) })
  await ask('admin.import', { line: { id: 'imported', userId: 'bob', ...digest, after: '1d' } })
  await done(operator.cancelWorkflow(workflowId))
  await done(operator.removeUser('bob'))
  await ask('admin.listRuns')
  for (const id of [
    'daily',
    'refused',
    'agent',
    'superseded',
    'overlap',
    'failing',
    'spent',
    'missed',
    'late',
    'caught-up',
  ]) {
    await done(operator.explain(id, { since: '2027-01-04T00:00:00Z' }))
  }
  const sink = new release.Stethoscope()
  await done(sink.attach(operator, { durable: 'audit' }))
  await ask('admin.status')
  await done(sink.detach())
}
