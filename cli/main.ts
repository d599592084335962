#!/usr/bin/env node
import { createRequire } from 'node:module'
import { Command, CommanderError } from 'commander'
import { addOperatorCommands } from './operator-commands.ts'
import { exit, exitWhenPipeCloses, fail, formatError, printStderr, withoutPasswords } from './output/terminal.ts'
import { addServiceCommands } from './service-commands.ts'

const { version } = createRequire(import.meta.url)('heart-scheduler/package.json') as { version: string }

const program = new Command('heart')
  .description('Runs work later, or again and again, and says what became of it.')
  .version(version)
  .enablePositionalOptions()
  .exitOverride()
  .configureHelp({ subcommandTerm: (command) => command.name() })
  .configureOutput({ outputError: (text) => printStderr(...withoutPasswords(text).trimEnd().split('\n')) })

addServiceCommands(program)
addOperatorCommands(program)
program.commandsGroup('Help:').helpCommand('help [command]', "Show a command's flags, and an example")

// Treat an empty variable as unset, because Docker Compose passes an unset variable as an empty string.
for (const [name, value] of Object.entries(process.env)) {
  if (name.startsWith('HEART_') && value === '') delete process.env[name]
}

exitWhenPipeCloses()
try {
  await program.parseAsync()
} catch (error) {
  if (!(error instanceof CommanderError)) fail(formatError(error))
  else process.exitCode = error.exitCode
}
// Exit explicitly: a user's module may have left a connection pool or a timer that would keep the process alive.
await exit()
