import type { Command, Option } from 'commander'
import type { ServeFlags } from './commands/serve.ts'
import type { WorkerFlags } from './commands/worker.ts'
import { addCommand, booleanOf, countOf, durationOf, numberOf, setting, withTarget } from './input/flags.ts'

const nats = (): Option => setting('--nats <url>', 'the NATS server')
const logLevel = (): Option =>
  setting('--log-level <level>', 'the least that is logged')
    .choices(['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent'])
    .default('info')

function withHttpFlags(command: Command, defaultAddress?: string): Command {
  return command
    .optionsGroup('Dashboard, /metrics, /healthz and /readyz:')
    .addOption(setting('--http <address>', 'serve them at HOST:PORT, or at a PORT on loopback').default(defaultAddress))
    .addOption(setting('--token <token>', 'what users must give; required beyond loopback'))
    .addOption(setting('--read-only [true|false]', 'refuse every action').argParser(booleanOf))
    .optionsGroup('Options:')
}

/** The commands that run until they are stopped. Each loads its code only when it is the one that runs. */
export function addServiceCommands(program: Command): void {
  program.commandsGroup('Run:')

  const serve = addCommand(
    program,
    'serve',
    'Run a Heart on NATS',
    'heart serve --nats nats://127.0.0.1:4222 --store heart.db --http 8080',
  )
    .addOption(nats())
    .addOption(setting('--store <file|url|memory>', 'a SQLite file, a postgres:// URL, or memory'))
    .addOption(setting('--config <module>', "a module that exports the Heart's options, such as admit"))
    .addOption(logLevel())
  withHttpFlags(serve).action(async (flags: ServeFlags) => (await import('./commands/serve.ts')).serve(flags))

  addCommand(
    program,
    'worker <module>',
    'Run the jobs that a module exports',
    'heart worker ./jobs.js --nats nats://127.0.0.1:4222 --app support',
  )
    .addOption(nats())
    .addOption(setting('--app <name>', 'the name of the application'))
    .addOption(setting('--app-version <number>', 'rises with each deploy').argParser(numberOf))
    .addOption(setting('--concurrency <count>', 'the most runs at once, 20 by default').argParser(countOf))
    .addOption(
      setting('--lease <duration>', 'how long a silent worker keeps a run, 30s by default').argParser(durationOf),
    )
    .addOption(
      setting('--stop-timeout <duration>', 'how long a stop waits for runs, 30s by default').argParser(durationOf),
    )
    .addOption(setting('--config <module>', "a module that exports the dispatcher's options, such as database"))
    .addOption(logLevel())
    .action(async (module: string, flags: WorkerFlags) => (await import('./commands/worker.ts')).work(module, flags))

  const dashboard = addCommand(
    program,
    'dashboard',
    'Serve the dashboard alone',
    'heart dashboard --nats nats://127.0.0.1:4222',
  )
  withHttpFlags(withTarget(dashboard), '127.0.0.1:8080')
    .addOption(logLevel())
    .action(async (flags) => (await import('./commands/dashboard.ts')).dashboard(flags))
}
