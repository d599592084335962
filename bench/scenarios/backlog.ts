import { setTimeout as sleep } from 'node:timers/promises'
import { MINUTE, SECOND } from '../../events/contract/time.ts'
import { deploy } from '../deployment.ts'
import type { Figure } from '../figures.ts'
import { JOB } from '../processes/workload.ts'
import { serveHeart, usageOf } from '../servers.ts'
import { sharing } from './groups.ts'

const SLOTS = 10
const HANDLER_LENGTH = 100

export const backlog = sharing({
  name: 'backlog',
  title: 'Resident memory with a million waiting runs of 100,000 users',
  async run(stage, newStore) {
    const jobs = [{ name: JOB, per: { concurrency: 2 }, takes: HANDLER_LENGTH }]
    const { server, serveOptions, application } = await deploy(stage, { name: 'Heart', store: await newStore(), jobs })
    // Long enough for V8 to collect the garbage of what came before, which it does after about ten seconds.
    const length = stage.scaled(20 * SECOND, SECOND)
    const takenByWorker = Math.ceil((2 * length * SLOTS) / HANDLER_LENGTH)
    const count = stage.scaled(1_000_000) + takenByWorker
    console.log(`Enqueueing ${count.toLocaleString('en')} runs first.`)
    await application.call('enqueue', JOB, count, stage.scaled(100_000))
    const filled: Figure = {
      label: 'Straight after enqueueing them',
      value: (await usageOf(server)).memory,
      unit: 'MB',
    }

    /** A worker takes runs meanwhile, so that the Heart has to choose among the users. */
    async function whileWorking(label: string, heart: typeof server): Promise<Figure> {
      await application.call('startWorkers', 1, SLOTS)
      await application.call('waitForStarts', 1, MINUTE)
      await sleep(length)
      const { memory } = await usageOf(heart)
      await application.call('stopWorkers')
      await application.call('takeStarts')
      return { label, value: memory, unit: 'MB', target: { atMost: 150 } }
    }
    const settled = await whileWorking('The same Heart later, while a worker takes runs', server)
    await server.stop()
    const restarted = await serveHeart(stage, serveOptions)
    // The application needs a Heart to stop cleanly, so it stops first.
    stage.defer(() => application.stop())
    return [filled, settled, await whileWorking('A restarted Heart, while a worker takes runs', restarted)]
  },
})
