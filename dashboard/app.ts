import type { IncomingMessage } from 'node:http'
import { getRequestListener } from '@hono/node-server'
import { Hono } from 'hono'
import { prometheusContentType } from 'prom-client'
import type { Client } from '../events/client/client.ts'
import { HeartError, messageOf, quote } from '../events/contract/errors.ts'
import { SECOND } from '../events/contract/time.ts'
import { systemClock, within } from '../events/runtime/clock.ts'
import { api } from './api.ts'
import type { Dashboard } from './dashboard.ts'
import { EventStreams } from './event-streams.ts'
import { noBody, ownSiteOnly, strictHeaders } from './guards.ts'
import type { DashboardSettings } from './options.ts'
import { pageFiles } from './page-files.ts'
import { refusal } from './refusals.ts'
import { hasToken, signIn } from './token.ts'

/** What the routes need of the deployment. */
export interface Deployment {
  client(): Client
  checkReady(): Promise<void>
  scrape(): Promise<string>
}

/** A store that hangs must fail the check, and not hang it too. */
const READY_WITHIN = 3 * SECOND

/** Every route, behind its guards. */
export function createApp(settings: DashboardSettings, deployment: Deployment): Dashboard {
  const streams = new EventStreams(deployment.client, settings.logger)
  const root = new Hono()
  root.use(strictHeaders, ownSiteOnly(settings), noBody, async ({ res }, next) => {
    res.headers.set('cache-control', 'no-store')
    await next()
  })
  // The page's links are relative, and need the slash.
  if (settings.basePath) root.get(settings.basePath, (context) => context.redirect(`${settings.basePath}/`))
  root.route('/', pageFiles(settings.basePath))
  root.route(settings.basePath || '/', routes(settings, deployment, streams))
  root.notFound(({ req }) => refusal({ code: 'NOT_FOUND', message: `Nothing is at ${req.method} ${quote(req.path)}.` }))
  root.onError((err) => {
    if (err instanceof HeartError) return refusal(err)
    settings.logger.error({ err }, 'The dashboard failed to answer')
    return refusal({ code: 'HEART_UNAVAILABLE', message: 'The dashboard failed to answer. Its log says why.' }, 500)
  })

  const fetch = async (request: Request): Promise<Response> => root.fetch(request)
  const listen = getRequestListener(fetch, {
    overrideGlobalObjects: false,
    errorHandler: () => refusal({ code: 'VALIDATION_FAILED', message: 'The URL or the Host header is malformed.' }),
  })
  return {
    fetch,
    listener(request: IncomingMessage & { originalUrl?: string }, response) {
      // Express takes the path that it mounted at out of `url`.
      request.url = request.originalUrl ?? request.url
      return listen(request, response)
    },
    stop: () => streams.stop(),
  }
}

function routes(settings: DashboardSettings, deployment: Deployment, streams: EventStreams): Hono {
  return new Hono()
    .get('/healthz', (context) => context.json({ ok: true }))
    .get('/readyz', async (context) => {
      try {
        if (await within(systemClock, READY_WITHIN, deployment.checkReady())) return context.json({ ok: true })
        throw new HeartError('HEART_UNAVAILABLE', `The store or the bus gave no answer within ${READY_WITHIN} ms.`)
      } catch (error) {
        const code = error instanceof HeartError ? error.code : 'STORE_FAILED'
        // The cause may name hosts and files.
        const message = hasToken(context, settings) ? messageOf(error) : 'Not ready. Send the token to learn why.'
        return refusal({ code, message }, 503)
      }
    })
    .use(async (context, next) => {
      if (hasToken(context, settings)) return next()
      const message = 'The token is missing or wrong. Sign in, or send it as `Authorization: Bearer TOKEN`.'
      return refusal({ code: 'FORBIDDEN', message }, 401, { 'www-authenticate': 'Bearer' })
    })
    .get('/metrics', async (context) =>
      context.body(await deployment.scrape(), 200, { 'content-type': prometheusContentType }),
    )
    .get('/api/session', (context) => context.json({ ok: true, readOnly: settings.readOnly }))
    .post('/api/session', (context) => {
      signIn(context, settings)
      return context.json({ ok: true })
    })
    .route('/api', api(deployment.client, streams, settings.readOnly))
}
