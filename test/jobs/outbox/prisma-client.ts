import { execFile } from 'node:child_process'
import { mkdir, symlink, writeFile } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import { promisify } from 'node:util'

/** Generates a Prisma client with the model `rooms` in a new folder, and resolves to the path of its module. */
export async function generatePrismaClient(folder: string, provider: 'sqlite' | 'postgresql'): Promise<string> {
  await mkdir(folder, { recursive: true })
  await symlink(resolve('node_modules'), join(folder, 'node_modules'))
  await writeFile(join(folder, 'package.json'), '{ "type": "module" }')
  const schema = `
    generator client {
      provider = "prisma-client"
      output   = "./client"
    }
    datasource db {
      provider = "${provider}"
    }
    model rooms {
      name String @id
    }`
  await writeFile(join(folder, 'schema.prisma'), schema)
  // Generating never runs the schema engine, but Prisma downloads one unless it is given a path.
  const env = { ...process.env, PRISMA_SCHEMA_ENGINE_BINARY: process.execPath, CHECKPOINT_DISABLE: '1' }
  await promisify(execFile)(resolve('node_modules/.bin/prisma'), ['generate'], { cwd: folder, env })
  return join(folder, 'client/client.ts')
}
