import { mkdirSync, symlinkSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { type BuildOptions, build } from 'esbuild'
import { describe, expect, test } from 'vitest'
import { folderForTest } from '../support/folders.ts'
import { run } from './commands.ts'

/** What any ESM bundle with CommonJS dependencies needs. */
const REQUIRE = "import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);"

const formats: [string, string, BuildOptions][] = [
  ['ESM', 'app.mjs', { format: 'esm', banner: { js: REQUIRE } }],
  ['CommonJS', 'app.cjs', { format: 'cjs' }],
  ['minified CommonJS', 'app.cjs', { format: 'cjs', minify: true }],
]

describe.each(formats)('bundled by esbuild as %s', { tags: 'full' }, (_format, file, options) => {
  async function answersIn(folder: string) {
    await build({
      entryPoints: ['test/package/bundled/app.js'],
      outfile: join(folder, file),
      bundle: true,
      platform: 'node',
      external: ['better-sqlite3', 'pg'],
      logLevel: 'silent',
      ...options,
    })
    const output = await run(folder, process.execPath, [file])
    return JSON.parse(output.trim().split('\n').at(-1))
  }

  test('jobs, health checks and metrics work, and the page says what is missing', async () => {
    expect(await answersIn(folderForTest())).toMatchObject({
      ran: 'ann',
      '/healthz': { status: 200 },
      '/readyz': { status: 200 },
      '/metrics': { status: 200, text: expect.stringContaining('heart_up 1') },
      '/api/status': { status: 200 },
      '/': { status: 404, text: expect.stringMatching(/page is missing.*Install heart-scheduler beside the bundle/) },
    })
  })

  test('the page is served once the package is installed beside the bundle', async () => {
    const folder = folderForTest()
    mkdirSync(join(folder, 'node_modules'))
    symlinkSync(resolve('.'), join(folder, 'node_modules/heart-scheduler'))

    expect((await answersIn(folder))['/']).toEqual({ status: 200, text: expect.stringContaining('<html') })
  })
})
