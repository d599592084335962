import type { Command, Option } from 'commander'
import type { ServeFlags } from './commands/serve.ts'
import type { WorkerFlags } from './commands/worker.ts'
import { natsCreds, withConnection, withPooler } from './connection-flags.ts'
import { addCommand, envOption, parseBoolean, parseCount, parseDuration, parseNumber } from './input/flags.ts'

const nats = (): Option => envOption('--nats <url>', 'the NATS server')
const logLevel = (): Option =>
  envOption('--log-level <level>', 'the lowest level to log')
    .choices(['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent'])
    .default('info')

function withHttpFlags(command: Command, defaultAddress?: string): Command {
  return command
    .optionsGroup('Dashboard, /metrics, /healthz and /readyz:')
    .addOption(
      envOption('--http <address>', 'serve them at HOST:PORT, or at a PORT on loopback').default(defaultAddress),
    )
    .addOption(envOption('--token <token>', 'the token that users must give; required unless on loopback'))
    .addOption(envOption('--read-only [true|false]', 'refuse every action').argParser(parseBoolean))
    .optionsGroup('Options:')
}

/** Adds the commands that run until they are stopped. A command's code is imported only when that command runs. */
export function addServiceCommands(program: Command): void {
  program.commandsGroup('Run:')

  const serve = addCommand(
    program,
    'serve',
    'Run a Heart on NATS',
    'heart serve --nats nats://127.0.0.1:4222 --store heart.db --http 8080',
  )
    .addOption(nats())
    .addOption(natsCreds())
    .addOption(envOption('--store <file|url|memory>', 'a SQLite file, a postgres:// URL, or memory'))
  withPooler(serve)
    .addOption(envOption('--config <module>', "a module that exports the Heart's options, such as admit"))
    .addOption(logLevel())
  withHttpFlags(serve).action(async (flags: ServeFlags) => (await import('./commands/serve.ts')).serve(flags))

  addCommand(
    program,
    'worker <module>',
    'Run the jobs that a module exports',
    'heart worker ./jobs.js --nats nats://127.0.0.1:4222 --app support',
  )
    .addOption(nats())
    .addOption(natsCreds())
    .addOption(envOption('--app <name>', 'the name of the application'))
    .addOption(
      envOption('--app-version <number>', "the application's version; raise it with each deploy").argParser(
        parseNumber,
      ),
    )
    .addOption(envOption('--concurrency <count>', 'the most runs at once, 20 by default').argParser(parseCount))
    .addOption(
      envOption('--lease <duration>', 'how long a silent worker keeps a run, 30s by default').argParser(parseDuration),
    )
    .addOption(
      envOption('--stop-timeout <duration>', 'how long a stop waits for runs, 30s by default').argParser(parseDuration),
    )
    .addOption(envOption('--config <module>', "a module that exports the dispatcher's options, such as database"))
    .addOption(logLevel())
    .action(async (module: string, flags: WorkerFlags) =>
      (await import('./commands/worker.ts')).runWorker(module, flags),
    )

  const dashboard = addCommand(
    program,
    'dashboard',
    'Serve the dashboard alone',
    'heart dashboard --nats nats://127.0.0.1:4222',
  )
  withHttpFlags(withConnection(dashboard), '127.0.0.1:8080')
    .addOption(logLevel())
    .action(async (flags) => (await import('./commands/dashboard.ts')).dashboard(flags))
}
