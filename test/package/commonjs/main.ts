import { defineJob, SqliteStore } from 'heart-scheduler'
import { testHeart } from 'heart-scheduler/testing'
import { z } from 'zod'

const greet = defineJob({
  name: 'greet',
  input: z.object({ name: z.string() }),
  run: ({ input }) => console.log(`Hello, ${input.name}`),
})

async function main(): Promise<void> {
  const kit = await testHeart({ jobs: [greet], heart: { store: new SqliteStore('heart.db') } })
  await greet.enqueue({ name: 'ann' })
  // @ts-expect-error A wrong input
  await greet.enqueue({ name: 7 }).catch((error) => console.log(error.code))
  await kit.runJobs()
  await kit.stop()
}

main()
