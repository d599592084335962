// A program written for release 0.1, which uses each of its exports, methods and options. It must always compile and
// run as it is. It takes an empty FOLDER, a NATS_URL and the POSTGRES_URL of an empty database from its environment.
import { useJobs } from './jobs.ts'
import { useObservers } from './observers.ts'
import { useServices } from './services.ts'
import { useStores } from './stores.ts'

const { FOLDER = '', NATS_URL = '', POSTGRES_URL = '' } = process.env

await useJobs()
console.log('jobs')
await useObservers(FOLDER)
console.log('observers')
await useStores(FOLDER, POSTGRES_URL)
console.log('stores')
await useServices(NATS_URL)
console.log('services')
