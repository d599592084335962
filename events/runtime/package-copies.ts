// One process can hold several copies of this package: `heart worker` may be installed apart from the jobs that it
// loads, and a bundle has a copy of its own. These functions let the copies work together.

/** Like `instanceof`, but also true for an instance of the class of that name from another copy of the package. */
export function isInstance<Instance>(
  value: unknown,
  ownClass: abstract new (...parameters: never[]) => Instance,
  className: string,
): value is Instance {
  if (value instanceof ownClass) return true
  if (typeof value !== 'object' || value === null) return false
  // A minifier renames an error's class, but leaves its `name`.
  if (value instanceof Error && value.name === className) return true
  for (let parent = Object.getPrototypeOf(value); parent; parent = Object.getPrototypeOf(parent)) {
    if (parent.constructor?.name === className) return true
  }
  return false
}

/** One value for all copies of the package. They may be of different versions, so its members must never change. */
export function sharedByCopies<Value>(name: string, create: () => Value): Value {
  const shared = globalThis as Record<symbol, Value | undefined>
  const key = Symbol.for(`heart-scheduler.${name}`)
  shared[key] ??= create()
  return shared[key]
}
