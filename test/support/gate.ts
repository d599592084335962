/** A promise that the test resolves. */
export function gate() {
  let open: () => void
  const opened = new Promise<void>((resolve) => {
    open = resolve
  })
  return { open, opened }
}
