import type { HeartProcess } from '../test/support/heart-process.ts'
import { startNats } from '../test/support/nats.ts'
import type { ApplicationMethods, ApplicationOptions } from './processes/application.ts'
import type { Remote } from './remote.ts'
import { type ServeOptions, serveHeart } from './servers.ts'
import type { Stage } from './stage.ts'

export type Application = Remote<ApplicationMethods>

export interface DeploymentPlan extends Omit<ApplicationOptions, 'url'> {
  name: string
  store: string
  /** How many Hearts share the store. One by default. */
  hearts?: number
}

/** Hearts on a NATS server of their own, and an application that has no workers yet. */
export interface Deployment {
  name: string
  /** The first Heart. */
  server: HeartProcess
  serveOptions: ServeOptions
  application: Application
  /** Starts another process of the same application. */
  addApplication(): Promise<Application>
}

export async function deploy(stage: Stage, plan: DeploymentPlan): Promise<Deployment> {
  const { name, store, hearts = 1, ...options } = plan
  const { url } = stage.keep(await startNats())
  const serveOptions = { name, url, store }
  const server = await serveHeart(stage, serveOptions)
  await Promise.all(Array.from({ length: hearts - 1 }, () => serveHeart(stage, serveOptions)))
  const addApplication = (): Promise<Application> =>
    stage.process('application', { ...options, url }, { nodeArgs: stage.profiling(`${name} application`) })
  return { name, server, serveOptions, application: await addApplication(), addApplication }
}
