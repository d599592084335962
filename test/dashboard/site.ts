import { request } from 'node:http'
import { pino } from 'pino'
import { onTestFinished } from 'vitest'
import { type HttpOptions, serveHttp } from '../../dashboard/server.ts'
import { type DispatcherOptions, JobDispatcher } from '../../index.ts'

export const logger = pino({ level: 'silent' })

export async function startDispatcher(options: DispatcherOptions = {}) {
  const dispatcher = new JobDispatcher({ logger, requestTimeout: '60s', ...options })
  onTestFinished(() => dispatcher.stop({ timeout: 0 }))
  await dispatcher.start()
  return dispatcher
}

/** A dashboard on loopback for this dispatcher, stopped when the test finishes. */
export async function serve(dispatcher: JobDispatcher, options: Partial<HttpOptions> = {}) {
  const { client, heart } = dispatcher.service
  const checkReady = async () => heart?.checkReady()
  const server = await serveHttp({ client, address: '0', logger, checkReady, ...options })
  onTestFinished(server.stop)
  return server
}

interface Asking {
  method?: string
  headers?: Record<string, string>
  body?: string | Uint8Array
}

/** One request, with a path and headers that `fetch` would normalize or refuse. */
export function ask(url: string, path: string, { body, ...options }: Asking = {}) {
  return new Promise<{ status: number; headers; text: string; json }>((resolve, reject) => {
    const sent = request(url, { path, agent: false, ...options }, async (response) => {
      const { statusCode: status = 0, headers } = response
      const text = Buffer.concat(await response.toArray()).toString()
      resolve({ status, headers, text, json: text && headers['content-type']?.includes('json') && JSON.parse(text) })
    })
    sent.on('error', reject).end(body)
  })
}
