// What recorder/main.ts, which runs the release, has in common with the tests that run today's code.
import type { Command } from 'commander'
import type { Submission } from '../../index.ts'

/** A line of `traffic.jsonl`: after `wait` ms, a request and the release's reply, or a jump of the wall clock. */
export type Step = { wait: number } & ({ subject: string; request: object; reply: object } | { jumpTo: string })

export const START = '2027-01-04T10:00:00Z'

export const heartOptions = { admit: async ({ userId }: Submission) => userId !== 'banned' }

/** What a program would branch on in an event, such as `HeartbeatSkipped overlap`. */
export function kindOf({ type, reason, outcome }: Record<string, string>): string {
  return [type, reason ?? outcome].join(' ').trim()
}

/** A line for each way to call a command: with its arguments, with each flag, with each choice and each variable. */
export function usagesOf(program: Command): string[] {
  return program.commands.flatMap((command) => {
    const needed = command.registeredArguments.filter(({ required }) => required)
    const names = needed.map((argument) => (argument.variadic ? '<value...>' : '<value>'))
    const flags = command.options.filter(({ mandatory }) => mandatory).map(({ long }) => long)
    const options = command.options.flatMap(
      ({ long, required, optional, variadic, argChoices = [], envVar, defaultValue }) => [
        `${long}${required ? ' <value>' : optional ? ' [value]' : ''}${variadic ? '...' : ''}`,
        ...argChoices.map((choice) => `${long} ${choice}`),
        ...(envVar ? [`${long} from ${envVar}`] : []),
        ...(defaultValue === undefined ? [] : [`${long} is ${defaultValue} by default`]),
      ],
    )
    return [['needs', ...names, ...flags].join(' '), ...options].map((usage) => `${command.name()} ${usage}`)
  })
}

/** Each metric's type, and each series as its name and the names of its labels. */
export function seriesOf(scrape: string): string[] {
  const lines = scrape.split('\n').filter((line) => line && !line.startsWith('# HELP'))
  return [...new Set(lines.map((line) => line.replace(/="[^"]*"| [\d.e+-]+$/g, '')))].sort()
}

/** The status with which a dashboard answers a route such as `GET /api/runs`. */
export async function statusOf(
  dashboard: { fetch(request: Request): Promise<Response> },
  route: string,
): Promise<number> {
  const [method, path] = route.split(' ')
  const response = await dashboard.fetch(
    new Request(`http://localhost${path}`, { method, headers: { origin: 'http://localhost' } }),
  )
  await response.body?.cancel()
  return response.status
}
