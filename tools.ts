export type { SchedulingToolsOptions, TaskInput } from './tools/options.ts'
export { type SchedulingTools, schedulingTools, type Task, type Tool } from './tools/scheduling-tools.ts'
