import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'

// This list is a promise to users. Add to it with care, and take nothing from it but in a major version.
const promised = {
  'heart-scheduler': {
    values: `
      CancelHeartbeat EventLogger Heart HeartError JobDispatcher JsonLinesAudit MemoryStore PermanentError PostgresStore
      Recurrence ScheduleHeartbeat SqliteStore Stethoscope createDashboard defineJob nextOccurrences outsideRun
      tables fromDrizzle fromKysely fromPrisma RetryAfter RunFailed`,
    types: `
      AnyJob Budget CancelHeartbeatEvent CancelResult Dashboard DashboardOptions DispatcherOptions Duration
      EnqueueOptions ErrorCode Explanation Gap HeartOptions Heartbeat HeartbeatEnded HeartbeatEvent HeartbeatFireFailed
      HeartbeatFired HeartbeatPaused HeartbeatRebound HeartbeatRefused HeartbeatRequested HeartbeatResumed
      HeartbeatScheduled HeartbeatSkipped HeartbeatSpec HeartbeatStore HistoryEntry Instant Job JobCompleted JobContext
      JobEvent JobFailed JobProgress JobRetrying JobStarted OperationalEvent Query Row Run ScheduleResult Scope StoreHost
      Submission Subscription TableName Transaction TransactionMode
      ClearResult EventFilter ExplainOptions HeartbeatFilter JobDefinition PauseResult Policies RecurringJobDefinition
      RetryPolicy RunError RunFilter ScheduleOptions Tx PostgresStoreOptions
      CancelRunResult JobCancelled OnFailureInput PerKey Rate RetryAfterOptions BlockedBy BulkResult ClearOptions
      PauseJobResult CallOptions JobWaiting JsonForm Message Middleware OutgoingRequest RunId SendOptions SendResult Step
      WaitForRunOptions Window`,
  },
  'heart-scheduler/testing': { values: 'storeConformance testHeart', types: 'TestHeart TestHeartOptions' },
  'heart-scheduler/otel': { values: 'tracing', types: '' },
  'heart-scheduler/tools': {
    values: 'schedulingTools',
    types: 'SchedulingTools SchedulingToolsOptions Task TaskInput Tool',
  },
}

const manifest = JSON.parse(readFileSync('package.json', 'utf8'))
const names = (list: string) => list.trim().split(/\s+/).sort()
const RE_EXPORT = /^export (?:type )?\{([^}]*)\} from '[^']+';$/gm

test('the package has four entry points and one command', () => {
  expect(Object.keys(manifest.exports)).toEqual(['.', './testing', './otel', './tools', './package.json'])
  expect(Object.keys(manifest.bin)).toEqual(['heart'])
})

test.each(Object.entries(promised))(
  '%s exports what it has promised, and no more',
  async (entry, { values, types }) => {
    const declarations = readFileSync(manifest.exports[entry.replace(manifest.name, '.')].types, 'utf8')
    const declared = [...declarations.matchAll(RE_EXPORT)].flatMap(([, list]) => list.match(/\w+(?=\s*(,|$))/g))

    expect(Object.keys(await import(entry)).sort()).toEqual(names(values))
    expect(declared.sort()).toEqual(names(`${values} ${types}`))
    expect(declarations.replace(RE_EXPORT, ''), 'An entry point only re-exports, by name').not.toMatch(/^export/m)
  },
)
