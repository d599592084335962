import { type Command, InvalidArgumentError, Option } from 'commander'
import { type Duration, duration, instant, millis } from '../../events/contract/time.ts'
import type { Scope } from '../../events/contract/values.ts'

/** A flag that an environment variable can also set, such as `HEART_LOG_LEVEL` for `--log-level`. */
export function envOption(flags: string, description: string): Option {
  const option = new Option(flags, description)
  return option.env(`HEART_${option.name().toUpperCase().replaceAll('-', '_')}`)
}

/** Adds a subcommand whose help ends with the given examples. */
export function addCommand(program: Command, usage: string, summary: string, ...examples: string[]): Command {
  const lines = examples.map((example) => `  $ ${example}`).join('\n')
  return program
    .command(usage)
    .description(summary)
    .addHelpText('after', `\n${examples.length > 1 ? 'Examples' : 'Example'}:\n${lines}`)
}

/** The flags that say which Heart a command works on. */
export interface TargetFlags {
  nats?: string
  store?: string
  config?: string
}

/**
 * Adds the flags that say which Heart to work on. `--nats` on the command line overrides `HEART_STORE`, and `--store`
 * overrides `HEART_NATS`.
 */
export function withTarget(command: Command): Command {
  const isOnCommandLine = (name: string): boolean => command.getOptionValueSource(name) === 'cli'
  return command
    .optionsGroup('Which Heart:')
    .addOption(envOption('--nats <url>', 'a running Heart, through its NATS server'))
    .addOption(
      envOption('--store <file|url>', "the Heart's store, opened directly: a SQLite file or a postgres:// URL"),
    )
    .addOption(envOption('--config <module>', "a module that exports the Heart's options"))
    .hook('preAction', () => {
      if (isOnCommandLine('nats') && isOnCommandLine('store')) command.error('error: Give --nats or --store, not both.')
      if (isOnCommandLine('nats')) command.setOptionValue('store', undefined)
      if (isOnCommandLine('store')) command.setOptionValue('nats', undefined)
    })
}

export function parseNumber(text: string): number {
  if (/^\d+(\.\d+)?$/.test(text)) return Number(text)
  throw new InvalidArgumentError('Give a number.')
}

export function parseCount(text: string): number {
  if (/^0*[1-9]\d{0,14}$/.test(text)) return Number(text)
  throw new InvalidArgumentError('Give a whole number above zero.')
}

export function parseBoolean(text: string): boolean {
  if (/^(true|yes|1|false|no|0)$/i.test(text)) return /^[ty1]/i.test(text)
  throw new InvalidArgumentError('Give true or false.')
}

/** A bare number is refused: the API reads it as milliseconds, which someone who types `--in 30` rarely means. */
export function parseDuration(text: string): Duration {
  const { data, error } = duration.safeParse(text)
  if (!error) return data
  throw new InvalidArgumentError(`It ${error.issues[0]?.message}.`)
}

export function parseInstant(text: string): string {
  const { data, error } = instant.safeParse(text)
  if (!error) return data
  throw new InvalidArgumentError('Give a real date and time with an offset, such as 2027-01-04T08:00+01:00.')
}

/** Parses an instant, or a duration such as `2h`, which means that long ago. */
export function parsePastInstant(text: string): Date {
  if (/^\s*\d{4}-?\d\d-?\d\d(T|\b)/i.test(text)) return new Date(parseInstant(text))
  if (/^\s*[\d.P]/i.test(text)) return new Date(Math.max(0, Date.now() - millis(parseDuration(text))))
  throw new InvalidArgumentError('Give how long ago, such as 2h, or a time such as 2027-01-04T08:00+01:00.')
}

/** Parses one `--scope key=value`, and adds it to the scope built from the earlier `--scope` flags. */
export function parseScopeEntry(text: string, scope: Scope = {}): Scope {
  const [, key, value = ''] = /^([^=]+)=(.*)$/s.exec(text) ?? []
  if (key === undefined) throw new InvalidArgumentError('Write it as key=value.')
  if (Object.hasOwn(scope, key)) throw new InvalidArgumentError('This key was already given.')
  return { ...scope, [key]: value }
}
