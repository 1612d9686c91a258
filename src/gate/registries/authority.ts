// The authority behind the certificates that the host shows in a registry's place. Only sandboxes trust it,
// and its key never leaves this process.
// oxlint-disable-next-line import/no-unassigned-import -- the next library needs it
import "reflect-metadata";
import * as x509 from "@peculiar/x509";
import { KeyObject, type webcrypto } from "node:crypto";
import { isIP } from "node:net";
import { createSecureContext, type SecureContext } from "node:tls";

export interface Authority {
  /** As PEM. */
  certificate: string;
  identityOf(host: string): Promise<SecureContext>;
}

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const DAY_MS = 86_400_000;
/** A host may run for long. Clients put no bound on the term under a private authority, but for Apple's 825 days. */
const TERM_MS = 800 * DAY_MS;

export async function createAuthority(): Promise<Authority> {
  const newKeys = (): Promise<webcrypto.CryptoKeyPair> =>
    crypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
  const [own, shown] = await Promise.all([newKeys(), newKeys()]);
  const common = {
    signingAlgorithm: ALGORITHM,
    signingKey: own.privateKey,
    issuer: "CN=Interlock sandbox",
    notBefore: new Date(Date.now() - DAY_MS),
    notAfter: new Date(Date.now() + TERM_MS),
  };
  // Python 3.13 refuses a chain without the key identifiers and usages.
  const certificate = await x509.X509CertificateGenerator.create({
    ...common,
    subject: common.issuer,
    publicKey: own.publicKey,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(own.publicKey),
    ],
  });

  async function issue(host: string): Promise<SecureContext> {
    const value = host.replace(/^\[|\]$/g, "");
    const leaf = await x509.X509CertificateGenerator.create({
      ...common,
      subject: "CN=Interlock registry",
      publicKey: shown.publicKey,
      extensions: [
        new x509.BasicConstraintsExtension(false, undefined, true),
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
        new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
        new x509.SubjectAlternativeNameExtension([{ type: isIP(value) ? "ip" : "dns", value }]),
        await x509.AuthorityKeyIdentifierExtension.create(own.publicKey),
      ],
    });
    const key = KeyObject.from(shown.privateKey).export({ type: "pkcs8", format: "pem" });
    return createSecureContext({ cert: leaf.toString(), key });
  }

  const issued = new Map<string, Promise<SecureContext>>();
  return {
    certificate: certificate.toString(),
    identityOf(host) {
      const identity = issued.get(host) ?? issue(host);
      issued.set(host, identity);
      return identity;
    },
  };
}
