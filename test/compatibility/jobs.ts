import { z } from 'zod'
import { defineJob, type JobContext, PermanentError, RetryAfter } from '../../index.ts'

/** The jobs that every stored sample knows. `act` stands in for whatever each does. */
export function sampleJobs(act: (job: string, context: JobContext) => unknown) {
  const run = (job: string) => (context: JobContext) => act(job, context)
  return [
    defineJob({ name: 'digest', input: z.object({ lang: z.string() }), run: run('digest') }),
    defineJob({ name: 'agent', orchestrator: true, conversational: true, run: run('agent') }),
    defineJob({ name: 'slow', conversational: true, concurrency: 5, run: run('slow') }),
    defineJob({ name: 'flaky', retry: { attempts: 3, backoff: '10m' }, run: run('flaky') }),
    defineJob({ name: 'broken', run: run('broken') }),
    defineJob({ name: 'purge', every: '6h', run: run('purge') }),
  ]
}

/** What the jobs did while a sample was made. */
export async function actAsSampled(job: string, context: JobContext): Promise<void> {
  if (job === 'slow') await new Promise(() => {})
  if (job === 'flaky') throw new Error('Not yet')
  if (job === 'broken') throw new PermanentError('Bad \0 \ud800 text')
  if (job !== 'agent') return
  await context.spend(30)
  await context.enqueue('digest', { lang: 'de' }, { after: '1h' })
  await context.reschedule({ after: '30m' })
}

/** The jobs of a second app, which samples have from format 2 on. */
export function limitedJobs(act: (job: string, context: JobContext) => unknown) {
  return [
    defineJob({
      name: 'deliver',
      priority: 5,
      rate: { limit: 100, every: '1h' },
      per: { key: { scope: 'tenant' }, concurrency: 1, rate: { limit: 2, every: '10m' } },
      retry: { attempts: 8, backoff: '10s', maxBackoff: '1h', jitter: 0.5 },
      onFailure: 'alert',
      run: (context) => act('deliver', context),
    }),
    defineJob({ name: 'poll', run: (context) => act('poll', context) }),
    defineJob({ name: 'alert', run: (context) => act('alert', context) }),
  ]
}

/** The jobs of a third app, which samples have from format 2 on. `ran` is told of each step that really runs. */
export function durableJobs(ran: (step: string) => void) {
  const traits = { output: z.unknown(), orchestrator: true }
  const lookUp = defineJob({
    name: 'lookUp',
    ...traits,
    run: ({ input, sleep }) =>
      input === 'broken' ? Promise.reject(new PermanentError('No page')) : sleep('nap', '1h').then(() => input),
  })
  const research = defineJob({
    name: 'research',
    ...traits,
    async run({ step, call, receive, spend, progress, headers }) {
      await spend(5)
      const plan = await step('plan', () => void ran('plan')).then(() => 'planned')
      const risk = await step('risk', () => Promise.reject(new Error(String(ran('risk'))))).catch(() => 'caught')
      const broken = await call('broken', lookUp, 'broken').catch(({ name }) => name)
      await progress('Looking up')
      const [page, approval] = await Promise.all([call('page', lookUp, 'page'), receive('approval', { timeout: '2d' })])
      return [plan, risk, broken, page, approval?.data, (await receive('note')).data, headers.requestId]
    },
  })
  return [research, lookUp]
}

/** What the limited jobs did while a sample was made. */
export async function actAsLimited(job: string, { input }: JobContext): Promise<void> {
  if (job === 'poll') throw new RetryAfter('20m', { hold: 'job' })
  if (input === 'throttled') throw new RetryAfter('30m', { hold: 'key' })
  if (input === 'doomed') throw new PermanentError('No such address')
  await new Promise(() => {})
}
