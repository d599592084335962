import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js'
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js'
import { generateText, stepCountIs } from 'ai'
import { MockLanguageModelV3 } from 'ai/test'
import { expect, onTestFinished, test } from 'vitest'
import { defineJob } from '../../index.ts'
import { testHeart } from '../../testing.ts'
import { schedulingTools } from '../../tools.ts'

const task = { name: 'standup', prompt: 'Post the agenda' }

async function kitWithTools() {
  const ran = []
  const remind = defineJob({ name: 'remind', run: ({ input, userId }) => ran.push({ ...input, userId }) })
  const kit = await testHeart({ now: '2027-01-04T10:00:00Z', jobs: [remind] })
  onTestFinished(kit.stop)
  return {
    ...kit,
    ran,
    tools: schedulingTools({ dispatcher: kit.dispatcher, userId: 'ann' }, { job: remind, timeZone: 'Europe/Paris' }),
  }
}

/** A model that makes these calls, one in each turn, and then answers. */
function modelThatCalls(...calls: [string, object][]) {
  const usage = { inputTokens: {}, outputTokens: {} }
  return new MockLanguageModelV3({
    async doGenerate() {
      const [toolName, input] = calls.shift() ?? []
      const call = { type: 'tool-call', toolCallId: `call ${calls.length}`, toolName, input: JSON.stringify(input) }
      const content = [toolName ? call : { type: 'text', text: 'Done.' }]
      return { content, finishReason: { unified: toolName ? 'tool-calls' : 'stop' }, usage, warnings: [] }
    },
  })
}

test('through the AI SDK, a model reads its mistake, mends it, and the task runs', async () => {
  const { tools, advance, ran } = await kitWithTools()
  const model = modelThatCalls(
    ['schedule_task', { ...task, at: '2026-01-05T09:00', after: null, every: '' }],
    ['schedule_task', { ...task, at: '2027-01-05T09:00', after: null, every: '' }],
    ['list_tasks', {}],
  )
  const { steps, text } = await generateText({
    model,
    tools,
    prompt: 'Remind me tomorrow at nine',
    stopWhen: stepCountIs(5),
  })

  expect(steps.flatMap(({ toolResults }) => toolResults.map(({ output }) => output))).toMatchObject([
    { ok: false, error: expect.stringContaining('in the past') },
    { ok: true, next: ['2027-01-05T09:00'] },
    { ok: true, tasks: [task] },
  ])
  expect(JSON.stringify(model.doGenerateCalls[1].prompt)).toContain('It is now 2027-01-04T11:00')
  const offered = model.doGenerateCalls[0].tools
  expect(offered.map(({ name }) => name)).toEqual(['schedule_task', 'list_tasks', 'cancel_task'])
  expect(Object.keys(offered[0].inputSchema.properties)).toEqual([
    'name',
    'prompt',
    'after',
    'at',
    'every',
    'cron',
    'rrule',
  ])
  await advance('22h')
  expect([text, ran]).toEqual(['Done.', [{ ...task, userId: 'ann' }]])
})

test('through the MCP SDK, a client lists the tools, schedules and cancels', async () => {
  const { tools, advance, ran } = await kitWithTools()
  const server = new McpServer({ name: 'tasks', version: '1.0.0' })
  for (const { name, description, inputSchema, execute } of Object.values(tools))
    server.registerTool(name, { description, inputSchema }, async (input) => {
      const result = await execute(input)
      return { content: [{ type: 'text', text: JSON.stringify(result) }], isError: !result.ok }
    })
  const client = new Client({ name: 'assistant', version: '1.0.0' })
  const [clientEnd, serverEnd] = InMemoryTransport.createLinkedPair()
  await Promise.all([server.connect(serverEnd), client.connect(clientEnd)])
  onTestFinished(() => client.close())
  const call = async (name, input) => JSON.parse((await client.callTool({ name, arguments: input })).content[0].text)

  expect((await client.listTools()).tools.map(({ name, inputSchema }) => [name, inputSchema.required])).toEqual([
    ['schedule_task', ['name', 'prompt']],
    ['list_tasks', undefined],
    ['cancel_task', ['name']],
  ])
  expect(await call('schedule_task', { ...task, every: '1s', at: null })).toMatchObject({ ok: false })
  expect(await call('schedule_task', { ...task, cron: '0 9 * * *' })).toMatchObject({ ok: true })
  await advance('1d')
  expect(await call('cancel_task', { name: 'standup' })).toMatchObject({ ok: true })
  await advance('1d')
  expect([ran.length, (await call('list_tasks', {})).tasks]).toEqual([1, []])
})
