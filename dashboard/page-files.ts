import { readFile } from 'node:fs/promises'
// Not `{ createRequire }`: the banner of an ESM bundle usually declares that name, and esbuild would declare it again.
import Module from 'node:module'
import { dirname, join } from 'node:path'
import { Hono } from 'hono'
import { getMimeType } from 'hono/utils/mime'
import { HeartError, quote } from '../events/contract/errors.ts'

const PAGES = ['', 'heartbeats', 'heartbeat', 'runs', 'run', 'workflow', 'events']

/**
 * The built page's folder. Resolving the package by its own name finds its root from the sources, from `dist/`, and
 * from a bundle that has the package beside it. This runs at each request, so that only the page fails without it.
 */
function builtPage(): string {
  try {
    // A CommonJS bundle has no `import.meta.url`.
    const require = Module.createRequire(import.meta.url ?? __filename)
    return join(dirname(require.resolve('heart-scheduler/package.json')), 'dist/dashboard/page')
  } catch (cause) {
    const message =
      "The dashboard's page is missing, because a bundle does not include the files in heart-scheduler/dist/dashboard/page. " +
      'Install heart-scheduler beside the bundle. /healthz, /readyz and /metrics work without the page.'
    throw new HeartError('NOT_FOUND', message, { cause })
  }
}

async function serve(file: string): Promise<Response> {
  const content = await readFile(join(builtPage(), file)).catch((cause: unknown) => {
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
