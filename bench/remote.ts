import { fork } from 'node:child_process'
import { join } from 'node:path'
import type { Answer, Call, Methods } from './processes/calls.ts'
import { BENCH } from './setup.ts'

/** A child process that runs a module of `processes/`. Its methods are called over IPC. */
export interface Remote<Api extends Methods> {
  call<Name extends keyof Api & string>(
    method: Name,
    ...args: Parameters<Api[Name]>
  ): Promise<Awaited<ReturnType<Api[Name]>>>
  /** Closes the process and waits for it to exit normally, because Node writes a CPU profile only then. */
  stop(): Promise<void>
}

export interface Runtime {
  node?: string
  nodeArgs?: string[]
}

/** Starts a compiled module of `processes/` under plain Node, without the tsx loader that this process uses. */
export async function startRemote<Api extends Methods>(
  name: string,
  options: object,
  { node = process.execPath, nodeArgs = [] }: Runtime = {},
): Promise<Remote<Api>> {
  const child = fork(join(BENCH, '.build', `${name}.js`), [JSON.stringify(options)], {
    execPath: node,
    execArgv: nodeArgs,
    serialization: 'json',
  })
  const exited = new Promise<string>((resolve) => child.once('exit', (code, signal) => resolve(`${signal ?? code}`)))
  const waiting = new Map<number, (answer: Answer) => void>()
  child.on('message', (answer: Answer) => waiting.get(answer.id)?.(answer))
  let calls = 0

  async function answerTo<Result>(id: number): Promise<Result> {
    const { result, error } = await Promise.race([
      new Promise<Answer>((resolve) => waiting.set(id, resolve)),
      exited.then((how): Answer => ({ id, error: `It exited with ${how}.` })),
    ])
    waiting.delete(id)
    if (error !== undefined) throw new Error(`The ${name} process failed. ${error}`)
    return result as Result
  }

  function call<Result>(method: string, ...args: unknown[]): Promise<Result> {
    // Send errors are ignored: a send fails only if the child has exited, and `answerTo` reports that.
    child.send({ id: ++calls, method, args } satisfies Call, () => {})
    return answerTo(calls)
  }

  await answerTo(0)
  return {
    call,
    async stop() {
      if (!child.connected) return
      await call('close').finally(() => child.connected && child.disconnect())
      await exited
    },
  }
}
