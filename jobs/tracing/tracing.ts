import {
  type Attributes,
  context as activeContext,
  propagation,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from '@opentelemetry/api'
import { MAX_HEADER_LENGTH } from '../../events/contract/limits.ts'
import type { JobContext } from '../definition/context.ts'
import type { Middleware } from '../definition/middleware.ts'
import { endingFrom, failureFrom } from '../definition/run-error.ts'

/**
 * Middleware that reports to OpenTelemetry: a producer span for each request, a consumer span for each execution of a
 * handler, and a span for each step that really runs. It uses the globally registered provider and propagator.
 */
export function tracing(): Middleware {
  return {
    aroundRequest({ operation, job, id }, next) {
      const options = { kind: SpanKind.PRODUCER, attributes: messaging(operation, 'send', job, id) }
      return tracer().startActiveSpan(job ? `${operation} ${job}` : operation, options, (span) => ending(span, next))
    },

    headers() {
      const headers: Record<string, string> = {}
      propagation.inject(activeContext.active(), headers)
      // Baggage can be longer than a header may be, and that must not make the request fail.
      return Object.fromEntries(Object.entries(headers).filter(([, value]) => value.length <= MAX_HEADER_LENGTH))
    },

    around(run, next) {
      const requester = propagation.extract(ROOT_CONTEXT, run.headers)
      const producer = trace.getSpanContext(requester)
      // A link, not a parent: a job that reschedules itself would otherwise make one trace that never ends.
      const options = {
        kind: SpanKind.CONSUMER,
        root: true,
        links: producer && [{ context: producer }],
        attributes: aboutRun(run),
      }
      return tracer().startActiveSpan(`process ${run.job}`, options, requester, (span) => ending(span, next))
    },

    aroundStep(_run, name, next) {
      return tracer().startActiveSpan(`step ${name}`, { attributes: { 'heart.step.name': name } }, (span) =>
        ending(span, next),
      )
    },
  }
}

/** Looked up at each use, so that a provider may be registered after the dispatcher is made. */
function tracer(): Tracer {
  return trace.getTracer('heart-scheduler')
}

function messaging(operation: string, type: string, job: string | undefined, id: string | undefined): Attributes {
  return {
    'messaging.system': 'heart',
    'messaging.operation.name': operation,
    'messaging.operation.type': type,
    'messaging.destination.name': job,
    'messaging.message.id': id,
  }
}

function aboutRun({ id, job, attempt, workflowId, heartbeatId, conversationId }: JobContext): Attributes {
  return {
    ...messaging('process', 'process', job, id),
    'messaging.message.conversation_id': conversationId,
    'heart.attempt': attempt,
    'heart.workflow.id': workflowId,
    'heart.heartbeat.id': heartbeatId,
  }
}

/** Calls `work`, and ends the span when that is over. A request with a `tx` of better-sqlite3 is over when it returns. */
function ending<Result>(span: Span, work: () => Result): Result {
  const fail = (thrown: unknown): never => {
    recordFailure(span, thrown)
    span.end()
    throw thrown
  }
  const succeed = <Value>(value: Value): Value => {
    span.end()
    return value
  }
  try {
    const result = work()
    return result instanceof Promise ? (result.then(succeed, fail) as Result) : succeed(result)
  } catch (thrown) {
    return fail(thrown)
  }
}

function recordFailure(span: Span, thrown: unknown): void {
  // `RetryAfter` is a way to wait, and no failure.
  if (endingFrom(thrown).outcome !== 'failed') return
  const { message, stack, code } = failureFrom(thrown).error
  const name = thrown instanceof Error ? thrown.name : '_OTHER'
  span.recordException({ name, message, stack })
  span.setAttribute('error.type', code ?? name)
  span.setStatus({ code: SpanStatusCode.ERROR, message })
}
