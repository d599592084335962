import { describe, expect, test } from 'vitest'
import { createScene } from '../../support/policy-scene.ts'
import { at, everywhere } from '../../support/world.ts'

describe.each(everywhere)('on $bus and $store', (setting) => {
  test('a workflow keeps its budget while it has a run or a heartbeat, and is removed after that', async () => {
    const { world, job, visit } = await createScene(setting, { retention: { runs: '1h', events: '1h' } })
    const plan = job('plan', {
      orchestrator: true,
      run: () => dispatcher.scheduleHeartbeat({ id: 'later', job: 'tick', runAt: at('15:00') }, 'system'),
    })
    const dispatcher = await world.dispatcher({ jobs: [job('tick'), plan] })
    const workflows: Record<string, string> = {}
    for (const [name, jobName, runAt] of [
      ['finished', 'tick', '10:00'],
      ['with a run', 'tick', '15:00'],
      ['with a heartbeat', 'plan', '10:00'],
    ]) {
      const id = await dispatcher.enqueue(jobName, undefined, { runAt: at(runAt), budget: { runs: 5 } })
      workflows[name] = (await dispatcher.getRun(id)).workflowId
    }
    const kept = async () => {
      const names: string[] = []
      for (const [name, id] of Object.entries(workflows)) {
        const { workflow } = await dispatcher.service.client.call('admin.getWorkflow', { id })
        if (workflow?.budget?.runs === 5) names.push(name)
      }
      return names
    }

    await visit('10:59')
    expect(await kept()).toEqual(['finished', 'with a run', 'with a heartbeat'])
    await visit('12:00', '14:00')
    expect(await kept()).toEqual(['with a run', 'with a heartbeat'])
    await visit('15:00', '17:00', '19:00')
    expect(await kept()).toEqual([])
  })
})
