// An agent that watches a support case. Each run continues one conversation, and ends by deciding when to look again.
// The job has no stop condition of its own: it stops when its budget runs out. The model is a stand-in that gives
// canned replies.

import type { Database } from 'better-sqlite3'
import { defineJob, type JobDispatcher } from 'heart-scheduler'
import { z } from 'zod'
import { askModel } from './stand-in-model.ts'

export function caseAgent(db: Database) {
  db.exec('CREATE TABLE IF NOT EXISTS turns (run_id TEXT PRIMARY KEY, conversation_id TEXT, text TEXT)')
  const turnsOf = db
    .prepare<unknown[], string>('SELECT text FROM turns WHERE conversation_id = ? ORDER BY rowid')
    .pluck()
  // A run may execute again after a crash, with the same id. Turns are keyed by that id, so the run adds only one.
  const addTurn = db.prepare('INSERT OR IGNORE INTO turns VALUES (?, ?, ?)')

  const watchCase = defineJob({
    name: 'watchCase',
    input: z.object({ caseId: z.string() }),
    orchestrator: true,
    conversational: true,
    // The scope ties this run, and everything that it schedules, to one case.
    scope: (input) => ({ case: input.caseId }),
    async run({ id, input, conversationId, budget, spend, reschedule, log }) {
      const reply = await askModel(input.caseId, turnsOf.all(conversationId))
      addTurn.run(id, conversationId, reply.text)
      log.info(`${reply.text} (${reply.cost} cents, of ${budget?.cost} that were left)`)
      // Past the budget this throws BUDGET_EXHAUSTED: the run fails, is not retried, and schedules nothing.
      await spend(reply.cost)
      await reschedule({ after: reply.lookAgainAfter })
    },
  })

  /** Starts watching a case. All its runs share one budget, and watching it again does not reset what was spent. */
  async function watch(dispatcher: JobDispatcher, caseId: string, userId: string, cents: number): Promise<void> {
    await dispatcher.scheduleHeartbeat(
      {
        id: `watch:${caseId}`,
        job: watchCase,
        input: { caseId },
        conversationId: `case:${caseId}`,
        after: '1s',
        budget: { cost: cents, runs: 50 },
      },
      userId,
    )
  }

  return { jobs: [watchCase], watch, conversation: (caseId: string): string[] => turnsOf.all(`case:${caseId}`) }
}
