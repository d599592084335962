// An application that runs a job, asks its own dashboard for some paths, and prints the answers.

import * as heart from 'heart-scheduler'

// A copy of every export, so that the bundler can leave none of the package out.
const { createDashboard, defineJob, JobDispatcher } = { ...heart }

async function main() {
  let onRun
  const ran = new Promise((resolve) => {
    onRun = resolve
  })
  const greet = defineJob({ name: 'greet', run: ({ input }) => onRun(input) })
  const dispatcher = new JobDispatcher({ jobs: [greet], heart: {} })
  const dashboard = createDashboard(dispatcher)
  await dispatcher.start()
  await greet.enqueue('ann')
  const answers = { ran: await ran }
  for (const path of ['/healthz', '/readyz', '/metrics', '/api/status', '/']) {
    const response = await dashboard.fetch(new Request(`http://localhost${path}`))
    answers[path] = { status: response.status, text: await response.text() }
  }
  await dashboard.stop()
  await dispatcher.stop()
  console.log(JSON.stringify(answers))
}

main()
