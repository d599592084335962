export { tracing } from './jobs/tracing/tracing.ts'
