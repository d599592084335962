import { cpSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { describe, expect, test } from 'vitest'
import { folderForTest } from '../support/folders.ts'
import { run, typeErrorsOf } from './commands.ts'

function commonJsProject(): string {
  const project = folderForTest()
  cpSync('test/package/commonjs', project, { recursive: true })
  mkdirSync(join(project, 'node_modules'))
  symlinkSync(resolve('.'), join(project, 'node_modules/heart-scheduler'))
  for (const name of ['zod', '@types']) symlinkSync(resolve('node_modules', name), join(project, 'node_modules', name))
  return project
}

describe('a CommonJS application', { tags: 'full' }, () => {
  test.each(['heart-scheduler', 'heart-scheduler/testing'])(
    'gets from require(%j) what import gives',
    async (entry) => {
      const script = `
      const required = require('${entry}')
      import('${entry}').then((imported) => {
        console.log(Object.keys(imported).filter((name) => required[name] === imported[name]).join())
      })`

      const names = await run(commonJsProject(), process.execPath, ['--input-type=commonjs', '--eval', script])

      expect(names.trim().split(',')).toEqual(Object.keys(await import(entry)).sort())
    },
  )

  test('in TypeScript compiles to `require` calls, with its inputs typed, and runs', async () => {
    const project = commonJsProject()

    expect(await typeErrorsOf(project)).toBe('')
    expect(readFileSync(join(project, 'built/main.js'), 'utf8')).toContain('require("heart-scheduler")')
    expect(await run(project, process.execPath, ['built/main.js'])).toBe('VALIDATION_FAILED\nHello, ann\n')
  })
})
