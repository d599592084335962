import { context, propagation, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api'
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node'
import { beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest'
import { defineJob, RetryAfter } from '../../../index.ts'
import { tracing } from '../../../otel.ts'
import { testHeart } from '../../../testing.ts'
import { fail } from '../../support/scene.ts'
import { stepScene } from '../../support/step-scene.ts'
import { buses } from '../../support/world.ts'
import { drivers, silent } from '../outbox/application.ts'

const exporter = new InMemorySpanExporter()
const middleware = [tracing()]

beforeAll(() => {
  new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register()
  return () => {
    for (const api of [trace, context, propagation]) api.disable()
  }
})
beforeEach(() => exporter.reset())

const spansNamed = (name) => exporter.getFinishedSpans().filter((span) => span.name === name)
const idOf = (span) => span.spanContext().spanId
const linksOf = (span) => span.links.map((link) => link.context.spanId)

function inWebRequest(work) {
  return trace.getTracer('web').startActiveSpan('POST /report', (span) => work().finally(() => span.end()))
}

describe.each(buses)('$bus on $store', (setting) => {
  test('a request has a producer span, and each execution a root span that is linked to it', async () => {
    const { world, durable, start } = await stepScene(setting)
    durable('child', () => {})
    durable('report', async ({ step, call }) => {
      await step('plan', () => trace.getTracer('model').startActiveSpan('ask the model', (span) => span.end()))
      await call('research', 'child')
      await step('write', () => {})
    })
    await start({ middleware })
    const web = await start({ jobs: [], middleware })
    const id = await inWebRequest(() => web.enqueue('report', 'private', { userId: 'ann' }))
    await world.settle()

    const [[request], [producer], executions] = ['POST /report', 'enqueue report', 'process report'].map(spansNamed)
    const attributes = {
      'messaging.system': 'heart',
      'messaging.destination.name': 'report',
      'messaging.message.id': id,
    }
    expect(producer).toMatchObject({
      kind: SpanKind.PRODUCER,
      parentSpanContext: { spanId: idOf(request) },
      attributes,
    })
    expect(executions).toHaveLength(2)
    for (const execution of executions) {
      expect(execution).toMatchObject({ kind: SpanKind.CONSUMER, status: { code: SpanStatusCode.UNSET }, attributes })
      expect([execution.parentSpanContext, linksOf(execution)]).toEqual([undefined, [idOf(producer)]])
    }
    const parentsOf = (name) => spansNamed(name).map((span) => span.parentSpanContext.spanId)
    expect(['step plan', 'call child', 'step write'].map(parentsOf)).toEqual(
      [0, 0, 1].map((index) => [idOf(executions[index])]),
    )
    expect(parentsOf('ask the model')).toEqual(spansNamed('step plan').map(idOf))
    expect(spansNamed('process child').map(linksOf)).toEqual([spansNamed('call child').map(idOf)])
    expect(JSON.stringify(exporter.getFinishedSpans().map((span) => span.attributes))).not.toMatch(/private|"ann"/)
  })

  test('a job that reschedules itself makes a trace for each run, each linked to the one before', async () => {
    const { world, durable, start } = await stepScene(setting)
    durable('agent', ({ reschedule }) => reschedule({ after: '1s' }))
    await (await start({ middleware })).scheduleHeartbeat({ id: 'agent', job: 'agent', after: 0 }, 'ann')
    await world.advance('2s')

    const executions = spansNamed('process agent')
    const producers = [...spansNamed('schedule agent'), ...spansNamed('reschedule agent')]
    expect(new Set(executions.map((span) => span.spanContext().traceId)).size).toBe(3)
    expect(executions.flatMap(linksOf)).toEqual(producers.slice(0, 3).map(idOf))
  })

  test('a failure and a refusal are errors, and RetryAfter is none', async () => {
    const { world, durable, start, calls } = await stepScene(setting)
    const run = ({ step }) => step('ask', () => (calls.length === 1 ? Promise.reject(new RetryAfter('1s')) : fail()))
    durable('flaky', run, { retry: { attempts: 1 } })
    const dispatcher = await start({ middleware })
    await dispatcher.enqueue('flaky')
    await dispatcher.enqueue('nobody').catch(() => {})
    await world.advance('1s')

    for (const name of ['process flaky', 'step ask'])
      expect(spansNamed(name)).toMatchObject([
        { status: { code: SpanStatusCode.UNSET }, events: [] },
        { status: { code: SpanStatusCode.ERROR, message: 'boom' }, events: [{ name: 'exception' }] },
      ])
    expect(spansNamed('enqueue nobody')).toMatchObject([{ attributes: { 'error.type': 'UNKNOWN_JOB' } }])
  })

  test.each([
    ['reaches the run', 'acme', 'acme'],
    ['is left out if it is too long for a header', 'x'.repeat(2000), undefined],
  ])('baggage %s', async (_name, value, expected) => {
    const { world, durable, start } = await stepScene(setting)
    durable('read', () => propagation.getActiveBaggage()?.getEntry('tenant')?.value)
    const dispatcher = await start({ middleware })
    const withBaggage = propagation.setBaggage(context.active(), propagation.createBaggage({ tenant: { value } }))
    const id = await context.with(withBaggage, () => dispatcher.enqueue('read'))
    await world.settle()

    const { state, result } = await dispatcher.getRun(id)
    expect([state, result]).toEqual(['completed', expected])
  })
})

test.each(drivers)('the link survives the outbox, with $driver', async ({ open }) => {
  const application = await open()
  const report = defineJob({ name: 'report', run() {} })
  const { runJobs, stop } = await testHeart({
    jobs: [report],
    database: application.database,
    middleware,
    logger: silent,
  })
  onTestFinished(stop)
  await inWebRequest(() => application.transact((tx) => report.enqueue(undefined, { tx })))
  await runJobs()

  const [[request], [producer], [execution]] = ['POST /report', 'enqueue report', 'process report'].map(spansNamed)
  expect([producer.parentSpanContext.spanId, linksOf(execution)]).toEqual([idOf(request), [idOf(producer)]])
})
