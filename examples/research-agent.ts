// An agent that plans, fans out, waits for a person's approval, and then writes. Each model call is paid for once,
// however often the process is stopped in between. The agent and its children share one budget.

import { defineJob } from 'heart-scheduler'
import { z } from 'zod'
import { model } from './stand-in-model.ts'

export const lookUp = defineJob({
  name: 'lookUp',
  input: z.object({ topic: z.string() }),
  output: z.object({ note: z.string() }),
  async run({ input, spend }) {
    await spend(model.price)
    return { note: await model.lookUp(input.topic) }
  },
})

export const research = defineJob({
  name: 'research',
  input: z.object({ question: z.string() }),
  output: z.object({ answer: z.string() }),
  orchestrator: true,
  // After each wait this executes again from the top. Steps that have finished give their saved results.
  async run({ input, step, call, receive, spend, log }) {
    const paid = <Result>(name: string, ask: () => Promise<Result>) =>
      step(name, async () => {
        // Past the budget this throws BUDGET_EXHAUSTED, and the run fails with no retry.
        await spend(model.price)
        return ask()
      })

    const topics = await paid('plan', () => model.plan(input.question))
    const found = await Promise.all(topics.map((topic) => call(`look up ${topic}`, lookUp, { topic })))

    await step('ask for approval', () => log.info(`Found ${found.length} notes on "${input.question}". May I write?`))
    const approval = await receive<{ by: string }>('approval', { timeout: '3d' })
    if (!approval) return { answer: 'Nobody approved within three days.' }

    const answer = await paid('write', () => model.write(found.map(({ note }) => note)))
    log.info(`Approved by ${approval.data.by}. ${answer}`)
    return { answer }
  },
})
