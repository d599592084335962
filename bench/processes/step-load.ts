/** Runs of steps that do no work, so that only the saving of their results is measured. */
export interface StepLoad {
  runs: number
  /** How many are under way at any moment. */
  atOnce: number
  steps: number
}

/** What each step returns: about 200 bytes of JSON. */
export function resultOfStep(index: number): { index: number; text: string } {
  return { index, text: 'The model has read the page, and this is what it says. '.repeat(4).slice(0, 180) }
}

/**
 * Keeps `atOnce` runs under way until all have ended, and returns the ms that took. `runToEnd` starts one, and resolves to
 * the number of results that it was given, once its end is stored. `stepsRun` counts the steps that really ran.
 */
export async function timeRuns(
  { runs, atOnce, steps }: StepLoad,
  runToEnd: () => Promise<unknown>,
  stepsRun: () => number,
): Promise<number> {
  const [start, before] = [performance.now(), stepsRun()]
  let begun = 0
  async function keepRunning(): Promise<void> {
    while (begun++ < runs) {
      const result = await runToEnd()
      if (result !== steps) throw new Error(`A run of ${steps} steps gave ${result}.`)
    }
  }
  await Promise.all(Array.from({ length: atOnce }, keepRunning))
  if (stepsRun() - before !== runs * steps) throw new Error(`${stepsRun() - before} steps ran, not ${runs * steps}.`)
  return performance.now() - start
}
