// The authorities that the owner trusts beyond the system's.
import { tried } from "../../../wire/result.ts";
import { realPath } from "../../files/resolve.ts";
import { gitLines } from "../../git/run.ts";
import type { Reader } from "./reader.ts";

const VARIABLES = [
  "SSL_CERT_FILE",
  "REQUESTS_CA_BUNDLE",
  "CURL_CA_BUNDLE",
  "GIT_SSL_CAINFO",
  "AWS_CA_BUNDLE",
];
const SYSTEM_BUNDLES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
  "/etc/ssl/cert.pem",
];

/** `named` are the files that the tools' own settings name. */
export async function certificatesOf(reader: Reader, named: (string | undefined)[]): Promise<string[]> {
  const ofGit = (await gitLines("/", reader.owner.home, ["config", "--get", "http.sslCAInfo"])) ?? [];
  const real = (written: string): string => tried(() => realPath(reader.path(written))) ?? written;
  const system = SYSTEM_BUNDLES.map(real);
  const paths = [
    // Node does not read the system's bundle unless it is told to.
    reader.variable("NODE_EXTRA_CA_CERTS"),
    ...[...named, ...ofGit, ...VARIABLES.map((name) => reader.variable(name))].filter(
      (path) => path && !system.includes(real(path)),
    ),
  ].flatMap((path) => (path ? [reader.path(path)] : []));
  const usable = paths.filter((path) => {
    const text = reader.text(path);
    if (text?.includes("PRIVATE KEY-----"))
      return reader.note(`${path} holds a private key, so it was left out.`);
    if (text?.includes("-----BEGIN CERTIFICATE-----")) return true;
    if (!reader.inProject(path))
      reader.note(`${path} is not a file of PEM certificates, so it was left out.`);
    return false;
  });
  return [...new Set(usable.map(real))];
}
