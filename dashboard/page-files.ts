import { readFile } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'
import { Hono } from 'hono'
import { getMimeType } from 'hono/utils/mime'
import { HeartError, quote } from '../events/contract/errors.ts'

/** The built page's directory. Resolving the package by its own name finds the root from the sources or `dist/`. */
const BUILT_PAGE = join(
  dirname(createRequire(import.meta.url).resolve('heart-scheduler/package.json')),
  'dist/dashboard/page',
)
const PAGES = ['', 'heartbeats', 'heartbeat', 'runs', 'run', 'workflow', 'events']

async function serve(file: string): Promise<Response> {
  const content = await readFile(join(BUILT_PAGE, file)).catch((cause: unknown) => {
    const message = `The page has no file ${quote(file)}. In a checkout, run \`npm run build\` first.`
    throw new HeartError('NOT_FOUND', message, { cause })
  })
  return new Response(content, { headers: { 'content-type': getMimeType(file) ?? 'application/octet-stream' } })
}

/** Serves the built page and its assets. They hold no data, so they need no token; the page itself asks for it. */
export function pageFiles(basePath: string): Hono {
  const app = new Hono()
  for (const page of PAGES) app.get(`${basePath}/${page}`, () => serve('index.html'))
  return app.get(`${basePath}/assets/:file{[\\w-]+\\.\\w+}`, async (context) => {
    context.res = await serve(`assets/${context.req.param('file')}`)
    // An asset's name includes a hash of its content, so it can be cached for good.
    context.header('cache-control', 'max-age=31536000, immutable')
    return context.res
  })
}
