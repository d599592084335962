import type { Status } from '../events/contract/status.ts'

/** In ms. Shorter waits come and go with every burst. */
const LONG_WAIT = 10_000
/** In events, for a sink that is attached. */
const LONG_LAG = 1000

/** Something that needs an operator's attention. It is `urgent` if work is not being done. */
export type Concern = { urgent: boolean } & (
  | { kind: 'no-heart' }
  | { kind: 'firing-behind'; lateness: number }
  | { kind: 'refused' | 'failed' | 'paused'; count: number }
  | ({ kind: 'job' } & Status['jobs'][number])
  | ({ kind: 'sink' } & Status['sinks'][number])
)

type Figures = Pick<Status, 'heartbeats' | 'runs' | 'jobs' | 'sinks'> & { hearts: unknown[] }

/** What `heart status` and the dashboard call out, each in its own words. The urgent come first. */
export function concernsOf({
  hearts,
  heartbeats: { lateness, refused, paused },
  runs,
  jobs,
  sinks,
}: Figures): Concern[] {
  const concerns: (Concern | false)[] = [
    !hearts.length && { kind: 'no-heart', urgent: true },
    lateness > LONG_WAIT && { kind: 'firing-behind', urgent: true, lateness },
    refused > 0 && { kind: 'refused', urgent: true, count: refused },
    runs.failed > 0 && { kind: 'failed', urgent: true, count: runs.failed },
    ...jobs
      .filter((job) => !job.served || job.lateness > LONG_WAIT)
      .map((job): Concern => ({ kind: 'job', urgent: !job.served && job.backlog > 0, ...job })),
    paused > 0 && { kind: 'paused', urgent: false, count: paused },
    ...sinks
      .filter(({ attached, lag }) => lag > (attached ? LONG_LAG : 0))
      .map((sink): Concern => ({ kind: 'sink', urgent: false, ...sink })),
  ]
  return concerns.filter((concern) => concern !== false).sort((a, b) => Number(b.urgent) - Number(a.urgent))
}
