import { type Command, Option } from 'commander'
import { families } from '../events/contract/events.ts'
import { policies } from '../events/contract/plan.ts'
import { heartbeatState, runState } from '../events/contract/records.ts'
import type { IdVerb } from './commands/actions.ts'
import { withConnection, withPooler } from './connection-flags.ts'
import {
  addCommand,
  envOption,
  parseCount,
  parseDuration,
  parseInstant,
  parseNumber,
  parsePastInstant,
  parseScopeEntry,
} from './input/flags.ts'

const NATS = '--nats nats://127.0.0.1:4222'
const START_FLAG = ['--start <local-time>', 'when a rule begins, as in 2027-01-05T09:00'] as const
const JSON_FLAG = ['--json', 'print one JSON record per line'] as const

/** Adds the commands that do one thing and exit. A command's code is imported only when that command runs. */
export function addOperatorCommands(program: Command): void {
  const add: AddHeartCommand = (usage, summary, ...examples) =>
    withConnection(addCommand(program, usage, summary, ...examples))
      .addOption(
        envOption('--wait <duration>', 'how long to look for a Heart on NATS, 4s by default').argParser(parseDuration),
      )
      .optionsGroup('Options:')

  program.commandsGroup('Look:')
  addOverviews(add)
  addDetails(add)
  addCommand(
    program,
    'next <pattern>',
    'Print the coming times of a cron pattern or a calendar rule',
    'heart next "0 8 * * 1-5" --tz Europe/Paris',
    'heart next "FREQ=MONTHLY;BYDAY=-1FR" --start 2027-01-01T09:00 --tz Europe/Paris',
  )
    .option('--tz <zone>', 'an IANA time zone', 'UTC')
    .option(...START_FLAG)
    .option('--after <time>', 'start from this time instead of now', parseInstant)
    .option('--count <count>', 'how many times to print', parseCount, 5)
    .option(...JSON_FLAG)
    .action(async (pattern, flags, command: Command) =>
      (await import('./commands/next.ts')).next(pattern, flags, command.getOptionValueSource('tz') !== 'default'),
    )
  program.commandsGroup('Change:')
  addSchedule(add)
  addActions(add)
  add('calendar <name>', "Print or replace a calendar's dates", `heart calendar fr --set 2027-07-14,2027-12-25 ${NATS}`)
    .option('--set <dates|@file>', 'replace its dates; a file has one on each line')
    .option(...JSON_FLAG)
    .action(async (name, flags) => (await import('./commands/calendar.ts')).calendar(name, flags))
  program.commandsGroup('Move:')
  addTransfers(add)
  const backup = addCommand(
    program,
    'backup <file>',
    'Copy a SQLite store while it is in use',
    'heart backup monday.db --store heart.db',
  )
  withPooler(backup, { hidden: true })
    .addOption(envOption('--store <file>', 'the SQLite file to copy'))
    .addOption(envOption('--config <module>', "a module that exports the Heart's options"))
    .addOption(new Option('--nats <url>').hideHelp())
    .option(...JSON_FLAG)
    .action(async (file, flags) => (await import('./commands/backup.ts')).backup(file, flags))
}

/** Adds a command that works on a Heart, along with the flags that say how to reach that Heart. */
type AddHeartCommand = (usage: string, summary: string, ...examples: string[]) => Command

function withFilters(command: Command, states: string[]): Command {
  return command
    .option('--user <user>', 'only those of this user')
    .option('--job <name>', 'only those of this job')
    .addOption(new Option('--state <state>', 'only those in this state').choices(states))
    .option('--heartbeat <id>', 'only those of this heartbeat')
    .option('--workflow <id>', 'only those of this workflow')
    .option('--limit <count>', 'the most rows to print: by default 50, or all with --json', parseCount)
    .option(...JSON_FLAG)
}

function addOverviews(add: AddHeartCommand): void {
  add('status', 'Show Hearts, workers, backlog and what needs attention', `heart status ${NATS}`)
    .option(...JSON_FLAG)
    .action(async (flags) => (await import('./commands/status.ts')).status(flags))

  withFilters(
    add('list', 'List heartbeats, oldest first', 'heart list --user ann --store heart.db'),
    heartbeatState.options,
  )
    .option('--prefix <text>', 'only ids that start with this, in the order of ids')
    .action(async (flags) => (await import('./commands/listings.ts')).listHeartbeats(flags))

  withFilters(add('runs', 'List runs, newest first', `heart runs --state failed ${NATS}`), runState.options)
    .option('--oldest-first', 'reverse the order')
    .action(async (flags) => (await import('./commands/listings.ts')).listRuns(flags))
}

function addDetails(add: AddHeartCommand): void {
  add('show <id>', 'Show a heartbeat, a run or a workflow in full', `heart show digest:ann ${NATS}`)
    .option(...JSON_FLAG)
    .action(async (id, flags) => (await import('./commands/show.ts')).show(id, flags))

  add(
    'explain <id>',
    'Tell what became of each occurrence of a heartbeat',
    `heart explain digest:ann --since 2d ${NATS}`,
  )
    .option('--since <duration|time>', 'leave out what happened before this', parsePastInstant)
    .option('--limit <count>', 'only the latest entries: by default 50, or all with --json', parseCount)
    .option(...JSON_FLAG)
    .action(async (id, flags) => (await import('./commands/explain.ts')).explainHeartbeat(id, flags))

  add('watch', 'Print events as they happen', `heart watch ${NATS}`, `heart watch --job digest --json ${NATS}`)
    .addOption(
      new Option('--family <families...>', 'by default heartbeat and job events').choices(Object.keys(families)),
    )
    .option('--job <name>', "only the events of this job's runs")
    .option('--workflow <id>', "only the events of this workflow's runs")
    .option(...JSON_FLAG)
    .action(async (flags) => (await import('./commands/watch.ts')).watch(flags))
}

function addSchedule(add: AddHeartCommand): void {
  const { missed, overlap } = policies.shape
  add(
    'schedule <id>',
    'Schedule a heartbeat, in place of any with the same id',
    `heart schedule digest:ann --job digest --user ann --cron "0 8 * * *" --tz Europe/Paris ${NATS}`,
    `heart schedule survey:7 --job survey --user ann --in 2d --input '{"caseId":"7"}' --store heart.db`,
  )
    .requiredOption('--job <name>', 'the job to run')
    .requiredOption('--user <user>', 'the user that it runs for')
    .option('--input <json|@file>', "the job's input; @- reads standard input")
    .option('--scope <key=value>', 'a key of its scope; may be repeated', parseScopeEntry)
    .option('--conversation <id>', 'the conversation that it continues')
    .option('--force', 'accept a job that is not declared, or an input that fails its schema')
    .option(...JSON_FLAG)
    .optionsGroup('When:')
    .addOption(
      new Option('--at <time>', 'once at this time, or a recurrence from then on')
        .argParser(parseInstant)
        .conflicts('in'),
    )
    .option('--in <duration>', 'once after this long, or a recurrence from then on', parseDuration)
    .addOption(new Option('--every <duration>', 'at a fixed interval').argParser(parseDuration).conflicts('cron'))
    .option('--cron <pattern>', 'at the times of a five-field pattern')
    .addOption(
      new Option('--rrule <rule|@file>', "by an RFC 5545 rule, or a calendar's export").conflicts(['every', 'cron']),
    )
    .option(...START_FLAG)
    .option('--tz <zone>', 'the IANA time zone of --cron, --rrule and the window, UTC by default')
    .optionsGroup('Window:')
    .option('--hours <range>', 'fire only within these hours, as in 08:00-22:00')
    .option('--days <days>', 'fire only on these days, as in mon-fri')
    .option('--except <dates>', 'not on these dates, as in 2027-05-01,2027-12-25', (text) => text.split(/[\s,]+/))
    .option('--calendar <name>', 'not on the dates of this calendar')
    .addOption(new Option('--outside <policy>', 'what to do with other occurrences').choices(['skip', 'defer']))
    .optionsGroup('Policies:')
    .addOption(new Option('--missed <policy>', 'what to do with missed occurrences').choices(missed.unwrap().options))
    .addOption(
      new Option('--overlap <policy>', 'what to do while the last run is unfinished').choices(overlap.unwrap().options),
    )
    .option('--max-lateness <duration>', 'skip an occurrence that has not started by then', parseDuration)
    .option('--spread <duration>', 'delay by a stable offset within this window', parseDuration)
    .option('--until <time>', 'end after this time', parseInstant)
    .option('--max-fires <count>', 'end after this many fires', parseCount)
    .option('--pause-after-failures <count>', 'pause after this many failures in a row', parseCount)
    .option('--budget-runs <count>', 'the most runs that its workflow may create', parseNumber)
    .option('--budget-cost <amount>', 'the most that its workflow may spend', parseNumber)
    .action(async (id, flags) => (await import('./commands/schedule.ts')).schedule(id, flags))
}

const RUN_ID = '0mjnb1x2k00003f8s2kq0d7a'
const actions: [verb: IdVerb, usage: string, summary: string, example: string][] = [
  ['admin.cancel', 'cancel <id...>', 'Remove heartbeats; runs that have fired are left to finish', 'digest:ann'],
  ['admin.pause', 'pause <id...>', 'Stop heartbeats from firing until they are resumed', 'digest:ann --by dana'],
  ['admin.resume', 'resume <id...>', 'Let paused heartbeats go on from their next occurrence', 'digest:ann'],
  ['admin.trigger', 'trigger <id...>', "Run heartbeats' jobs once now; the schedules do not move", 'digest:ann'],
  ['admin.retry', 'retry <run...>', 'Make failed runs pending again, with fresh attempts', RUN_ID],
  [
    'admin.cancelWorkflow',
    'cancel-workflow <id...>',
    "Remove workflows' heartbeats and cancel their pending runs",
    RUN_ID,
  ],
  ['admin.removeUser', 'remove-user <user...>', "Remove users' heartbeats and cancel their pending runs", 'ann'],
]

function addActions(add: AddHeartCommand): void {
  for (const [verb, usage, summary, example] of actions) {
    const command = add(usage, summary, `heart ${usage.split(' ')[0]} ${example} ${NATS}`)
    if (verb === 'admin.cancelWorkflow' || verb === 'admin.removeUser')
      command.option('--abort', 'cancel the running runs too')
    command
      .addOption(envOption('--by <name>', 'the user that the event log records, system by default'))
      .option(...JSON_FLAG)
      .action(async (ids, flags) => (await import('./commands/actions.ts')).runAction(verb, ids, flags))
  }
}

function addTransfers(add: AddHeartCommand): void {
  add(
    'export',
    'Write what is needed to move to another store, as JSON Lines',
    'heart export --store heart.db > heart.jsonl',
  )
    .addOption(new Option('--json').hideHelp())
    .action(async (flags) => (await import('./commands/export.ts')).exportAll(flags))

  add(
    'import <file>',
    'Load an export or a file of schedule requests; safe to repeat',
    'heart import heart.jsonl --store postgres://heart@localhost/app',
    `heart import - ${NATS} < reminders.jsonl`,
  )
    .option(...JSON_FLAG)
    .action(async (file, flags) => (await import('./commands/import.ts')).importFile(file, flags))
}
