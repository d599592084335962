import type { BlockedBy } from '../events/contract/records.ts'
import type { Status } from '../events/contract/status.ts'

/** Lateness above this many ms is a concern. Shorter delays are normal during a burst of work. */
const LATENESS_THRESHOLD = 10_000
/** An attached sink is a concern when it is more than this many events behind. For a detached sink, any lag is. */
const SINK_LAG_THRESHOLD = 1000

/** Something that needs an operator's attention. It is `urgent` if work is not being done. */
export type Concern = { urgent: boolean } & (
  | { kind: 'no-heart' }
  | { kind: 'firing-behind'; lateness: number }
  | { kind: 'refused' | 'failed' | 'paused'; count: number }
  | ({ kind: 'job' } & JobFigures)
  | ({ kind: 'sink' } & Status['sinks'][number])
)

type JobFigures = Omit<Status['jobs'][number], 'blockedBy'> & { blockedBy?: Pick<BlockedBy, 'reason' | 'of'> }
type StatusFigures = Pick<Status, 'heartbeats' | 'runs' | 'sinks'> & { hearts: unknown[]; jobs: JobFigures[] }

/** The problems that a status shows, urgent ones first. `heart status` and the dashboard each word them for display. */
export function concernsOf({
  hearts,
  heartbeats: { lateness, refused, paused },
  runs,
  jobs,
  sinks,
}: StatusFigures): Concern[] {
  const concerns: (Concern | false)[] = [
    !hearts.length && { kind: 'no-heart', urgent: true },
    lateness > LATENESS_THRESHOLD && { kind: 'firing-behind', urgent: true, lateness },
    refused > 0 && { kind: 'refused', urgent: true, count: refused },
    runs.failed > 0 && { kind: 'failed', urgent: true, count: runs.failed },
    ...jobs
      .filter((job) => !job.served || job.paused || job.lateness > LATENESS_THRESHOLD)
      .map((job): Concern => ({ kind: 'job', urgent: !job.served && job.backlog > 0, ...job })),
    paused > 0 && { kind: 'paused', urgent: false, count: paused },
    ...sinks
      .filter(({ attached, lag }) => lag > (attached ? SINK_LAG_THRESHOLD : 0))
      .map((sink): Concern => ({ kind: 'sink', urgent: false, ...sink })),
  ]
  return concerns.filter((concern) => concern !== false).sort((a, b) => Number(b.urgent) - Number(a.urgent))
}
