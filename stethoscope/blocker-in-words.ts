import type { BlockedBy } from '../events/contract/records.ts'

/** What a job's due runs wait for, as the end of the sentence "They wait for …". */
export function blockerInWords({ reason, of }: Pick<BlockedBy, 'reason' | 'of'>): string {
  const whose = of === 'key' ? "their keys'" : "the job's"
  const words: Record<string, string> = {
    worker: 'a worker',
    concurrency: `${whose} concurrency limit`,
    rate: `${whose} rate limit`,
    hold: `a hold on ${of === 'key' ? 'their keys' : 'the job'} to end`,
    pause: 'the job to be resumed',
    conversation: 'earlier runs of their conversations',
    admit: 'an answer from `admit`',
  }
  return words[reason] ?? reason
}
