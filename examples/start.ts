// `npm start` runs all the examples on an embedded Heart, with no server. Their data is in one SQLite file:
// examples.db, or the file that the first argument names. The PORT variable sets the dashboard's port.

import Database from 'better-sqlite3'
import { JobDispatcher, SqliteStore } from 'heart-scheduler'
import { pino } from 'pino'
import pretty from 'pino-pretty'
import { AuditSink } from './audit-sink.ts'
import { caseAgent } from './case-agent.ts'
import { serveDashboard } from './dashboard.ts'
import { remind, tick } from './jobs.js'
import { digest, subscribe } from './morning-digest.ts'
import { lookUp, research } from './research-agent.ts'
import { videoRooms } from './video-rooms.ts'

const file = process.argv[2] ?? 'examples.db'
const logger = pino(
  pretty({
    sync: true,
    hideObject: true,
    messageFormat: '{if job}[{job}] {end}{msg}{if error}: {error.message}{end}{if err}: {err.message}{end}',
    ignore: 'pid,hostname',
  }),
)

const db = new Database(file)
db.pragma('synchronous = FULL')
const agent = caseAgent(db)
const rooms = videoRooms(db)

const dispatcher = new JobDispatcher({
  jobs: [tick, remind, digest, research, lookUp, ...agent.jobs, ...rooms.jobs],
  heart: { store: new SqliteStore(db) },
  database: db,
  // A short lease, so that a run that was interrupted by a crash soon starts again.
  lease: '5s',
  logger,
})
await dispatcher.subscribe({ family: 'HeartbeatEvent' }, (event) => {
  if (event.type !== 'HeartbeatRequested') logger.info(event.message)
})
await new AuditSink(db).attach(dispatcher, { durable: 'audit' })
await dispatcher.start()

await subscribe(dispatcher, { id: 'ann', tenant: 'acme', lang: 'fr', timeZone: 'Europe/Paris' })

// These calls simulate users' actions, so they are made only on the first start.
if (agent.conversation('42').length === 0) {
  await dispatcher.triggerHeartbeat('digest:ann')
  rooms.startCall(dispatcher, 'standup')
  rooms.endCall(dispatcher, 'standup', 'bob')
  await agent.watch(dispatcher, '42', 'ann', 100)
}

// The keys make these happen once, however often the examples start. The second budget does not last for the writing.
const researchIds: string[] = []
for (const [question, cost] of [
  ['Should we sell tea?', 100],
  ['Should we sell coffee?', 45],
] as const)
  researchIds.push(await research.enqueue({ question }, { userId: 'ann', budget: { cost }, idempotencyKey: question }))
// This stands in for a person who clicks "Approve". Stop the examples before it, and the agents go on waiting.
const approval = setTimeout(() => {
  for (const id of researchIds)
    dispatcher.send(id, 'approval', { by: 'bob' }).catch((err) => logger.error({ err }, 'The approval was not sent'))
}, 3000)

const dashboard = await serveDashboard(dispatcher, Number(process.env.PORT ?? 4747))

// npm forwards Ctrl-C, so SIGINT arrives twice. With `once` instead of `on`, the second would kill the process.
const interrupted = new Promise((resolve) => process.on('SIGINT', resolve).on('SIGTERM', resolve))
logger.info(`The dashboard is at ${dashboard.url} (Ctrl-C stops the examples)`)
await interrupted

clearTimeout(approval)
await dashboard.close()
await dispatcher.stop()
db.close()
logger.info(`Stopped. Start again to carry on, or delete ${file} to start afresh.`)
