import { amount, type Figure } from './figures.ts'

interface Panel {
  title: string
  figures: Figure[]
}

const WIDTH = 760
const MARGIN = 20
const BARS_AT = 220
const LONGEST_BAR = 430
const ROW = 26

/** The chart paints its own background: its colours follow the system's theme, and the page around it may not. */
const STYLE = `
  text { font: 14px system-ui, sans-serif; fill: #1f2328 }
  .title { font-weight: 600 }
  .note { font-weight: 400; fill: #59636e }
  .paper { fill: #fff }
  .heart { fill: #cf3050 }
  .peer { fill: #818b98 }
  @media (prefers-color-scheme: dark) {
    text { fill: #f0f6fc }
    .note { fill: #9198a1 }
    .paper { fill: #0d1117 }
    .heart { fill: #f2647e }
  }
`

/** Draws an SVG with one panel of bars for each scenario that has `charted` figures. Every bar starts at zero. */
export function drawChart(panels: Panel[]): string {
  const shapes: string[] = []
  let y = MARGIN
  for (const { title, figures } of panels) {
    const bars = figures.filter(({ charted }) => charted)
    if (!bars.length) continue
    const note = `<tspan class="note" dx="8">${bars[0]?.unit === 'ms' ? 'less' : 'more'} is better</tspan>`
    shapes.push(`<text class="title" x="${MARGIN}" y="${y + 14}">${escaped(title)}${note}</text>`)
    const largest = Math.max(...bars.map(({ value }) => value))
    for (const { label, value, unit } of bars) {
      y += ROW
      const length = Math.max(1, Math.round((value / largest) * LONGEST_BAR))
      const kind = label.startsWith('Heart') ? 'heart' : 'peer'
      shapes.push(
        `<text x="${BARS_AT - 10}" y="${y + 14}" text-anchor="end">${escaped(label)}</text>`,
        `<rect class="${kind}" x="${BARS_AT}" y="${y}" width="${length}" height="18" rx="2"/>`,
        `<text x="${BARS_AT + length + 8}" y="${y + 14}">${amount(value, unit)}</text>`,
      )
    }
    y += ROW + MARGIN
  }
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${y}" viewBox="0 0 ${WIDTH} ${y}" role="img">`,
    '<title>Heart beside its peers</title>',
    `<style>${STYLE}</style>`,
    `<rect class="paper" width="${WIDTH}" height="${y}" rx="6"/>`,
    ...shapes,
    '</svg>\n',
  ].join('\n')
}

function escaped(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;')
}
