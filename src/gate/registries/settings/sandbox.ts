// What package managers find in the sandbox: where the registries are and whom to trust, and no secret.
import type { Registry } from "../../../wire/access.ts";
import { cargoFiles } from "./cargo.ts";
import { npmFiles } from "./npm.ts";
import { pipFiles } from "./pip.ts";
import { uvFiles } from "./uv.ts";
import { yarnFiles } from "./yarn.ts";

type Writer = (registries: Registry[], withToken: Registry[]) => Record<string, string>;

const WRITERS: Record<Registry["tool"], Writer> = {
  npm: npmFiles,
  yarn: yarnFiles,
  pip: pipFiles,
  uv: uvFiles,
  cargo: cargoFiles,
};

/**
 * Files by their paths in the private home, where a project's own settings win over them.
 * A placeholder goes only where the host replaces it, since an open registry may refuse a token that it does not know.
 */
export function settingsFor(
  registries: Registry[],
  hasToken: (registry: Registry) => boolean = ({ name }) => name === undefined,
): Record<string, string> {
  return Object.fromEntries(
    Object.entries(WRITERS).flatMap(([tool, write]) => {
      const own = registries.filter((registry) => registry.tool === tool);
      return own.length > 0 ? Object.entries(write(own, own.filter(hasToken))) : [];
    }),
  );
}

/** Node adds a file to the authorities that it has. The rest take one in place of theirs, so they get `whole`. */
export function trustVariables(extraOnly: string, whole: string): Record<string, string> {
  return {
    NODE_EXTRA_CA_CERTS: extraOnly,
    SSL_CERT_FILE: whole,
    REQUESTS_CA_BUNDLE: whole,
    CURL_CA_BUNDLE: whole,
    GIT_SSL_CAINFO: whole,
    PIP_CERT: whole,
    CARGO_HTTP_CAINFO: whole,
  };
}

/** For Yarn 2 and later, which ignore HTTP_PROXY and HTTPS_PROXY. */
export function proxyVariables(proxyUrl: string): Record<string, string> {
  return { YARN_HTTP_PROXY: proxyUrl, YARN_HTTPS_PROXY: proxyUrl };
}
