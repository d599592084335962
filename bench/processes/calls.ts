export interface Call {
  id: number
  method: string
  args: unknown[]
}

export interface Answer {
  id: number
  result?: unknown
  error?: string
}

export type Methods = Record<string, (...args: never[]) => unknown> & { close(): unknown }

/** The options that the parent passed to this process, as JSON in its first argument. */
export function processOptions<Options>(): Options {
  return JSON.parse(process.argv[2] ?? '{}')
}

/**
 * Lets the parent process call these methods over IPC, and exits when the parent disconnects or dies. An answer with id
 * 0 tells the parent that this process is ready.
 */
export function answerCalls(methods: Methods): void {
  const send = (answer: Answer): unknown => process.send?.(answer)
  process.on('message', async ({ id, method, args }: Call) => {
    try {
      send({ id, result: await methods[method]?.(...(args as never[])) })
    } catch (error) {
      send({ id, error: error instanceof Error ? error.stack : String(error) })
    }
  })
  process.on('disconnect', () => process.exit())
  send({ id: 0 })
}
