// Writes a sample of today's store format, with every kind of record: `npx tsx test/compatibility/make-sample.ts FOLDER`.
// A sample that has been released is never made again. A new format gets a new folder.
import { execFileSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import Database from 'better-sqlite3'
import pg from 'pg'
import { pino } from 'pino'
import { LocalBus } from '../../events/bus/local-bus.ts'
import loadRuleLibrary from '../../heart/timing/rule-library.cts'
import { setNote } from '../../heart/transaction/notes.ts'
import { type HeartbeatStore, JobDispatcher, PostgresStore, SqliteStore } from '../../index.ts'
import type { Database as AppDatabase, Tx } from '../../jobs/definition/transactions.ts'
import { gate } from '../support/gate.ts'
import { startPostgres } from '../support/postgres.ts'
import { ensureProgram } from '../support/programs.ts'
import { VirtualClock } from '../support/virtual-clock.ts'
import { actAsLimited, actAsSampled, durableJobs, limitedJobs, sampleJobs } from './jobs.ts'

// tsx cannot load a module once stacks are off.
loadRuleLibrary()
// A failed run keeps its error's stack, which would name this machine's folders.
Error.stackTraceLimit = 0

const logger = pino({ level: 'silent' })

/** Adds runs that wait for a limit, a hold or a pause, and one that is being cancelled. `fire` does the due work. */
async function addTenants(clock: VirtualClock, bus: LocalBus, fire: () => Promise<void>): Promise<void> {
  const stuck = gate()
  const jobs = limitedJobs((job, context) => {
    if (context.input === 'stuck') stuck.open()
    return actAsLimited(job, context)
  })
  const dispatcher = new JobDispatcher(
    { app: 'tenants', jobs, nats: 'in-process', logger },
    { clock, bus: () => bus, manual: true },
  )
  await dispatcher.start()
  const { worker } = dispatcher.service
  const deliver = (input: string, tenant: string) => dispatcher.enqueue('deliver', input, { scope: { tenant } })

  await dispatcher.pauseJob('alert')
  await dispatcher.enqueue('poll')
  await deliver('throttled', 'globex')
  await dispatcher.scheduleHeartbeat({ id: 'discarded', job: 'deliver', input: 'doomed', after: 0 }, 'ann')
  await fire()
  await worker?.runDue()
  await dispatcher.discardRuns({ job: 'deliver' })
  await dispatcher.enqueue('poll', 'behind the hold of its job')
  await deliver('behind the hold of its key', 'globex')

  const id = await deliver('stuck', 'acme')
  // More than fit in their key's note.
  for (let number = 1; number <= 18; number++) await deliver(`acme ${number}`, 'acme')
  void worker?.runDue()
  await stuck.opened
  await dispatcher.cancelRun(id)
}

/**
 * Adds a run with saved steps, which waits for a child and a message, and has another message unread. Also a heartbeat with
 * a rule, a window and a calendar.
 */
async function addSteps(clock: VirtualClock, bus: LocalBus): Promise<void> {
  const middleware = [{ headers: () => ({ requestId: 'req-7' }) }]
  const dispatcher = new JobDispatcher(
    { app: 'agents', jobs: durableJobs(() => {}), nats: 'in-process', middleware, logger },
    { clock, bus: () => bus, manual: true },
  )
  await dispatcher.start()
  const id = await dispatcher.enqueue('research', undefined, { budget: { cost: 10 } })
  await dispatcher.send(id, 'note', 'early', { idempotencyKey: 'once' })
  for (let round = 0; round < 4; round++) await dispatcher.service.worker?.runDue()

  await dispatcher.setCalendar('fr', ['2027-01-19'])
  const recurrence = {
    rrule: 'FREQ=WEEKLY;INTERVAL=2;COUNT=4\nEXDATE:20270202',
    start: '2027-01-05T07:00',
    timeZone: 'Europe/Paris',
  }
  const window = {
    hours: '08:00-22:00',
    days: 'mon-fri',
    except: ['2027-01-05'],
    calendar: 'fr',
    outside: 'defer',
  } as const
  await dispatcher.scheduleHeartbeat({ id: 'rule', job: 'lookUp', recurrence, window }, 'ann')
}

/** Leaves the store as a crash at 10:00 on 2027-01-04 would. */
async function fill(store: HeartbeatStore, database: AppDatabase, tx: Tx): Promise<void> {
  const clock = new VirtualClock('2027-01-04T07:00:00Z')
  const bus = new LocalBus(clock)
  const heart = { store, retention: { runs: '1h' }, limits: { heartbeatsPerUser: 100 } } as const
  const dispatcher = new JobDispatcher(
    { app: 'sample', version: 7, jobs: sampleJobs(actAsSampled), heart, database, logger },
    { clock, bus: () => bus, manual: true },
  )
  await dispatcher.start()
  const { client, worker, heart: service } = dispatcher.service
  const fireAt = async (time: string) => {
    clock.setWallTime(`2027-01-04T${time}Z`)
    await service?.doHousekeeping()
    await service?.engine.catchUp()
  }
  const schedule = (spec: object, userId = 'ann') =>
    dispatcher.scheduleHeartbeat(spec as never, userId, { scope: { tenant: 'acme' } })
  const digest = { job: 'digest', input: { lang: 'fr' } }

  await schedule({ id: 'too-late', ...digest, after: 0, maxLateness: '1m' })
  await fireAt('07:00')
  await fireAt('07:05')
  await fireAt('09:59')
  await schedule({ id: 'cron', ...digest, recurrence: { cron: '0 12 * * *', timeZone: 'Europe/Paris' }, spread: '10m' })
  await schedule({ id: 'one-shot', ...digest, runAt: '2027-01-04T10:20:00Z' })
  await schedule({ id: 'paused', ...digest, recurrence: { every: '1h' } })
  await dispatcher.pauseHeartbeat('paused')
  await schedule({ id: 'ended', ...digest, after: 0, recurrence: { every: '1h' }, maxFires: 1 })
  await schedule({ id: 'refused', job: 'nobody', after: 0 })
  await schedule({ id: 'agent', job: 'agent', after: 0, conversationId: 'chat', budget: { runs: 10, cost: 100 } })
  await dispatcher.enqueue('flaky', undefined, { idempotencyKey: 'once' })
  await dispatcher.enqueue('broken')
  await dispatcher.enqueue('digest', { lang: 'it' }, { userId: 'gone', after: '1h' })
  await fireAt('09:59:01')
  await dispatcher.removeUser('gone')
  await worker?.runDue()

  await schedule({
    id: 'waiting',
    job: 'slow',
    after: 0,
    recurrence: { every: '20s' },
    overlap: 'wait',
    conversationId: 'call',
    maxFires: 2,
  })
  await fireAt('09:59:35')
  await dispatcher.enqueue('slow', undefined, { conversationId: 'call' })
  void worker?.runDue()
  await client.call('admin.import', {
    line: { id: 'imported', userId: 'bob', ...digest, runAt: '2027-01-04T10:40:00Z' },
  })
  await fireAt('10:00')
  await addTenants(clock, bus, () => fireAt('10:00'))
  await addSteps(clock, bus)
  const { log } = await client.call('log.cursor', { name: 'audit', holder: 'old', lease: 5000 })
  await client.call('log.cursor', { name: 'audit', holder: 'old', lease: 5000, log, seq: 3 })
  await dispatcher.scheduleHeartbeat({ id: 'outbox', ...digest, runAt: '2027-01-04T10:50:00Z' }, 'ann', { tx })
  // In place of this machine's name.
  const [running] = (await client.call('admin.status', {})).hearts
  await service?.engine.submit({
    *run({ records, now }) {
      yield* setNote(records, 'heart', running?.id ?? '', { host: 'sample', startedAt: now, seenAt: now }, now + 15_000)
      for (const stored of yield* records.find('workers', { order: { column: 'id' }, lock: 'wait' })) {
        records.put('workers', { ...stored, host: 'sample' })
      }
    },
  })
}

const folder = process.argv[2]
if (!folder) throw new Error('Name a new folder for the sample.')
mkdirSync(folder)

const path = join(mkdtempSync(join(tmpdir(), 'heart-sample-')), 'heart.db')
const sqlite = new Database(path)
await fill(new SqliteStore(path), sqlite, sqlite)
sqlite.prepare('VACUUM INTO ?').run(join(folder, 'heart.sqlite'))

const server = await startPostgres()
const url = await server.createDatabase()
const pool = new pg.Pool({ connectionString: url }).on('error', () => {})
const connection = await pool.connect()
await fill(new PostgresStore(pool), pool, connection)
connection.release()
const pgDump = join(dirname(realpathSync(ensureProgram('postgres'))), 'pg_dump')
const dump = execFileSync(pgDump, ['--inserts', '--no-owner', url], { encoding: 'utf8' })
// Without comments and psql's own commands, so that any client can load it.
writeFileSync(join(folder, 'postgres.sql'), dump.replace(/^(--|\\).*\n/gm, '').replace(/\n{2,}/g, '\n'))
await server.stop()
process.exit()
