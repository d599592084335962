import { budgetsHold, identitiesHold, leasesHold } from './authority.ts'
import { cancelledRunsStop, cancelsOf, clearedWorkStaysCleared, failuresAreReportedOnce } from './endings.ts'
import type { Evidence, Invariant } from './evidence.ts'
import { conversationsTakeTurns, handlersKeepToRates, limitsHold } from './handlers.ts'
import { leasesOf } from './lease-records.ts'
import { briefTroubleCostsNothing, chargesAreDeserved, successIsKept } from './leases.ts'
import { leasesKeepToRates, nothingStartsUnderAHold, nothingStartsUnderAPause, runningRunsFit } from './limits.ts'
import { sinkSawEverything } from './log.ts'
import { nothingIsEarly, occurrencesAddUp } from './occurrences.ts'
import { startableRunsStart } from './progress.ts'
import { requestsApplyOnce, requestsKeepTheirOrder, runsAreCarriedOut } from './requests.ts'
import {
  messagesArriveOnceAndInOrder,
  nothingIsLeftAsleep,
  replaysAgree,
  savedStepsStaySaved,
  spendingAddsUp,
} from './steps.ts'
import { nothingFiresOutsideItsWindow } from './windows.ts'

const invariants: Record<string, Invariant> = {
  'no acknowledged request is lost, and none applies twice': requestsApplyOnce,
  "one dispatcher's requests for an id keep their order": requestsKeepTheirOrder,
  'every run is carried out': runsAreCarriedOut,
  'each occurrence is accounted for exactly once': occurrencesAddUp,
  'nothing fires outside its window': nothingFiresOutsideItsWindow,
  'nothing is early': nothingIsEarly,
  'no stale lease settles a run or submits work': leasesHold,
  "a conversation's handlers never overlap": conversationsTakeTurns,
  'handlers that are executing never exceed a limit': limitsHold,
  'the Heart never leases beyond a conversation or a limit': runningRunsFit,
  'the Heart never leases beyond a rate': leasesKeepToRates,
  'handlers never start beyond a rate': handlersKeepToRates,
  'nothing starts under a pause': nothingStartsUnderAPause,
  'nothing starts under a hold': nothingStartsUnderAHold,
  'a run that could start is started, highest priority first': startableRunsStart,
  'each failure enqueues its onFailure job exactly once': failuresAreReportedOnce,
  'a cancelled run stops, and asks for nothing': cancelledRunsStop,
  'a cancelled workflow stays cancelled': clearedWorkStaysCleared,
  'a run that only one worker started completes once': successIsKept,
  'a worker that is briefly out of touch keeps its runs': briefTroubleCostsNothing,
  'no run is charged for a lease that its worker never got': chargesAreDeserved,
  'no run changes user or sheds scope': identitiesHold,
  'no workflow has more runs than its budget': budgetsHold,
  'a saved step never runs again': savedStepsStaySaved,
  'every replay sees the same results': replaysAgree,
  'each message is delivered once and in order': messagesArriveOnceAndInOrder,
  'no waiting run is left asleep': nothingIsLeftAsleep,
  'spending is neither lost nor doubled': spendingAddsUp,
  'a durable sink sees every event, in order': sinkSawEverything,
}

export function checkInvariants(records: Omit<Evidence, 'leases' | 'cancels'>): void {
  const { commits, history } = records
  const evidence = { ...records, leases: leasesOf(commits, history), cancels: cancelsOf(commits) }
  for (const [name, invariant] of Object.entries(invariants))
    for (const message of invariant(evidence)) evidence.history.violate(name, message)
}
