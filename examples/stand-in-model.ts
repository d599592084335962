// A stand-in for a language model, so that the agent examples need no network and no API key.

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

/** The calls of the research agent. */
export const model = {
  /** Of each call, in cents. */
  price: 10,
  plan: async (_question: string): Promise<string[]> => ['prices', 'reviews', 'rivals'],
  lookUp: async (topic: string): Promise<string> => `a note on ${topic}`,
  write: async (notes: string[]): Promise<string> => `My report draws on ${notes.join(', ')}.`,
}
