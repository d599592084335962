// The library is loaded when the first rule is expanded, so that a program without rules does not pay for it. That has to
// be synchronous, and bundlers have to see it, so this one file is CommonJS.
type Library = typeof import('rrule-temporal')
let library: Library | undefined

export = (): Library => {
  library ??= require('rrule-temporal') as Library
  return library
}
