import { DBOS } from '@dbos-inc/dbos-sdk'
import { answerCalls, processOptions } from './calls.ts'
import { resultOfStep, type StepLoad, timeRuns } from './step-load.ts'

const { url, poolSize } = processOptions<{ url: string; poolSize: number }>()
let stepsRun = 0

async function work(steps: number): Promise<number> {
  const results = []
  for (let index = 0; index < steps; index++) {
    const step = async (): Promise<object> => {
      stepsRun++
      return resultOfStep(index)
    }
    results.push(await DBOS.runStep(step, { name: 'work' }))
  }
  return results.length
}

const workflow = DBOS.registerWorkflow(work, { name: 'steps' })
DBOS.setConfig({ name: 'bench', systemDatabaseUrl: url, systemDatabasePoolSize: poolSize, logLevel: 'error' })
await DBOS.launch()

/** Workflows are called directly, which is DBOS's fastest way: they pass through no queue. */
const methods = {
  timeRuns: (load: StepLoad): Promise<number> =>
    timeRuns(
      load,
      () => workflow(load.steps),
      () => stepsRun,
    ),
  close: (): Promise<void> => DBOS.shutdown(),
}

export type StepMethods = typeof methods
answerCalls(methods)
