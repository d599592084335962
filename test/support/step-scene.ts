import { z } from 'zod'
import { scene } from './scene.ts'
import type { Setting } from './world.ts'

/** A scene whose jobs keep their results, may call others, and are retried after exactly a second. */
export async function stepScene(setting: Setting, options: Parameters<typeof scene>[1] = {}) {
  const base = await scene(setting, options)
  const ran: string[] = []
  return {
    ...base,
    /** The names of the steps that really ran, in order. */
    ran,
    /** A step's function, which records its name in `ran`. By default it also returns that name. */
    work:
      (name: string, result: () => unknown = () => name) =>
      () => {
        ran.push(name)
        return result()
      },
    durable: (name: string, run: (context) => unknown, traits = {}) =>
      base.job(name, {
        ...{ output: z.unknown(), orchestrator: true, retry: { attempts: 3, backoff: '1s', jitter: 0 } },
        ...traits,
        run,
      }),
  }
}

export function never(): Promise<never> {
  return new Promise(() => {})
}
