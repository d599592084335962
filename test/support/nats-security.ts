import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { nkeys } from '@nats-io/transport-node'
import { folderForTest } from './folders.ts'
import { ensureProgram } from './programs.ts'

/** A server's `tls` block, with a new self-signed certificate for `names`, such as `IP:127.0.0.1`. */
export function tlsFor(names: string): { config: string; caFile: string } {
  const folder = folderForTest()
  const [caFile, keyFile] = [join(folder, 'cert.pem'), join(folder, 'key.pem')]
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test'.split(' ')
  execFileSync(
    ensureProgram('openssl'),
    [...request, '-addext', `subjectAltName=${names}`, '-out', caFile, '-keyout', keyFile],
    {
      stdio: 'pipe',
    },
  )
  return { config: `tls { cert_file: "${caFile}", key_file: "${keyFile}", timeout: 60 }\n`, caFile }
}

type KeyPair = ReturnType<typeof nkeys.createUser>

function jwtOf(subject: KeyPair, issuer: KeyPair, nats: object): string {
  const claims = { iss: issuer.getPublicKey(), sub: subject.getPublicKey(), nats: { ...nats, version: 2 } }
  const signed = [{ typ: 'JWT', alg: 'ed25519-nkey' }, claims]
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.')
  return `${signed}.${Buffer.from(issuer.sign(Buffer.from(signed))).toString('base64url')}`
}

/** The configuration of a server that trusts a new operator, and the text of a `.creds` file that it accepts. */
export function newOperator(): { config: string; creds: string } {
  const [operator, account, user] = [nkeys.createOperator(), nkeys.createAccount(), nkeys.createUser()]
  const unlimited = { subs: -1, data: -1, payload: -1 }
  const accountJwt = jwtOf(account, operator, { type: 'account', limits: { ...unlimited, conn: -1, wildcards: true } })
  return {
    config: `
      operator: "${jwtOf(operator, operator, { type: 'operator' })}"
      resolver: MEMORY
      resolver_preload: { ${account.getPublicKey()}: "${accountJwt}" }\n`,
    creds: [
      '-----BEGIN NATS USER JWT-----',
      jwtOf(user, account, { type: 'user', ...unlimited }),
      '------END NATS USER JWT------\n',
      '-----BEGIN USER NKEY SEED-----',
      Buffer.from(user.getSeed()).toString(),
      '------END USER NKEY SEED------\n',
    ].join('\n'),
  }
}
