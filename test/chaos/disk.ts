import { execFileSync, spawnSync } from 'node:child_process'
import { mkdirSync, rmSync, statfsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'

const SIZE = 64 * 2 ** 20
const TMPFS = 0x01021994

export interface Disk {
  /** How the full disk is simulated, in words for the report. */
  kind: string
  fill(): void
  free(): void
}

/**
 * A command prefix that runs the command with a small tmpfs mounted on `folder`. Empty if this machine does not allow
 * that. The mount is in the command's own namespace, so no other process sees it, and it disappears when the
 * namespace's last process exits.
 */
export function smallDiskPrefix(folder: string): string[] {
  mkdirSync(folder)
  const script = `mount -t tmpfs -o size=${SIZE} tmpfs "$0" && exec "$@"`
  const args = ['--user', '--map-root-user', '--mount', 'sh', '-c', script, folder]
  return spawnSync('unshare', [...args, 'true']).status === 0 ? ['unshare', ...args] : []
}

/**
 * Returns a way to fill and free the disk under `folder`. Only the small tmpfs is ever really filled. On any other
 * disk, a file-size limit on the Heart's process makes its writes fail instead.
 */
export function diskOf(folder: string, heartPid: number): Disk {
  const { type, blocks, bsize } = statfsSync(folder)
  if (type !== TMPFS || blocks * bsize !== SIZE) {
    const limit = (bytes: string): void => void execFileSync('prlimit', [`--pid=${heartPid}`, `--fsize=${bytes}:`])
    return {
      kind: 'a file-size limit, since no tmpfs could be mounted',
      fill: () => limit('0'),
      free: () => limit('unlimited'),
    }
  }
  const ballast = join(folder, 'ballast')
  return {
    kind: `a ${SIZE / 2 ** 20} MiB tmpfs`,
    fill() {
      try {
        writeFileSync(ballast, Buffer.alloc(SIZE))
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== 'ENOSPC') throw error
      }
    },
    free: () => rmSync(ballast),
  }
}
