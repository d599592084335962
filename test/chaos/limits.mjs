// The limits of the job `limited`. The workers' jobs declare them, and the audit checks them.
export const USERS = ['ann', 'bob']
export const PER_USER = 2
export const RATE = { limit: 25, every: 1000 }
