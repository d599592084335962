// A stand-in for a language model, so that the agent example needs no network and no API key.

import type { Duration } from 'heart-scheduler'

export interface Reply {
  text: string
  /** In cents. */
  cost: number
  lookAgainAfter: Duration
}

/** Always replies that the case is still open, and asks to wait two seconds longer than the last time. */
export async function askModel(caseId: string, conversation: string[]): Promise<Reply> {
  const look = conversation.length + 1
  const seconds = 2 * look
  return {
    text: `Look ${look} at case ${caseId}: still no answer. I will look again in ${seconds} s.`,
    cost: 30,
    lookAgainAfter: `${seconds}s`,
  }
}
