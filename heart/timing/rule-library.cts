// The library is loaded when the first rule is expanded, so that a program without rules does not pay for it. That has to
// be synchronous, and bundlers have to see it, so this one file is CommonJS.
export = (): typeof import('rrule-temporal') => require('rrule-temporal')
