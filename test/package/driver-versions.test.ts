import { cp, mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { run } from './commands.ts'

const LOCK_ONLY = ['--package-lock-only', '--ignore-scripts', '--prefer-offline', '--no-audit', '--no-fund']
const DRIVER = 'better-sqlite3'

describe('the versions of better-sqlite3', { tags: 'full' }, () => {
  let folder: string
  let tarball: string

  /** Packs only what the manifest says about the driver, which is all that decides how npm installs it. */
  beforeAll(async () => {
    folder = await mkdtemp(join(tmpdir(), 'heart-drivers-'))
    const { name, version, dependencies, peerDependencies } = JSON.parse(await readFile('package.json', 'utf8'))
    const manifest = {
      name,
      version,
      dependencies: { [DRIVER]: dependencies[DRIVER] },
      peerDependencies: { [DRIVER]: peerDependencies[DRIVER] },
    }
    await writeFile(join(folder, 'package.json'), JSON.stringify(manifest))
    await run(folder, 'npm', ['pack'])
    tarball = join(folder, `${name}-${version}.tgz`)
  })
  afterAll(() => rm(folder, { recursive: true, force: true }))

  /** The copies of the driver that a project gets when it adds the package. */
  async function copiesIn(manifest: object, ...flags: string[]) {
    const project = await mkdtemp(join(folder, 'project-'))
    await writeFile(join(project, 'package.json'), JSON.stringify(manifest))
    await run(project, 'npm', ['install', tarball, ...LOCK_ONLY, ...flags])
    const { packages } = JSON.parse(await readFile(join(project, 'package-lock.json'), 'utf8'))
    return Object.keys(packages)
      .filter((path) => path.endsWith(`node_modules/${DRIVER}`))
      .map((path) => ({
        major: Number.parseInt(packages[path].version, 10),
        isOnlyForDevelopment: !!packages[path].dev,
      }))
  }

  test.each([
    ['dependencies', 9],
    ['dependencies', 12],
    ['dependencies', 13],
    ['devDependencies', 11],
  ])('a project whose %s have version %i gets that one copy, in production too', async (field, major) => {
    expect(await copiesIn({ [field]: { [DRIVER]: `^${major}` } })).toEqual([{ major, isOnlyForDevelopment: false }])
  })

  test.each([[[]], [['--legacy-peer-deps']]])(
    'a project without it gets one that its Node can run: %j',
    async (flags) => {
      const major = Number.parseInt(process.versions.node, 10) < 22 ? 12 : 13
      expect(await copiesIn({}, ...flags)).toEqual([{ major, isOnlyForDevelopment: false }])
    },
  )

  test('version 13 on Node 20 is refused before it can crash the process', async () => {
    const project = await mkdtemp(join(folder, 'project-'))
    await mkdir(join(project, 'node_modules', DRIVER), { recursive: true })
    await writeFile(join(project, 'node_modules', DRIVER, 'package.json'), '{ "version": "13.0.0" }')
    await cp(resolve('dist/store/sqlite/driver.js'), join(project, 'driver.mjs'))
    const script = `
      Object.defineProperty(process.versions, 'node', { value: '20.19.0' })
      import('./driver.mjs').then((module) => module.installedDriver()).catch((error) => console.log(error.message))`
    expect(await run(project, process.execPath, ['-e', script])).toMatch(/13\.0\.0 needs Node 22.*better-sqlite3@12/)
  })
})
