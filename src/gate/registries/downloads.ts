// Which requests get a registry's token. Only known shapes do: the same host often serves accounts and source code too.
import type { Registry } from "../../wire/access.ts";

interface Layout {
  /** Where servers mount a registry of this kind, as paths that end in a slash. */
  mounts: RegExp;
  /** These two match what follows a registry's path. */
  metadata: RegExp;
  file: RegExp;
  /** Whole paths of files that lie under no registry's path. */
  elsewhere: RegExp;
}

const PART = "[^/]+";
const VERSION = String.raw`\d+\.\d+\.\d+[\w.+-]*`;
const GITLAB = `api/v4/(?:projects/${PART}/|groups/${PART}/-/)?packages`;
const AZURE = `(?:${PART}/){0,3}_packaging/${PART}`;
const NEXUS = `(?:nexus/)?repository/${PART}`;
const ARTIFACTORY = "(?:artifactory/)?api";
const GITEA = `api/packages/${PART}`;

const SCOPE = String.raw`@[\w.~-]+(?:/|%2f)`;
const NPM_NAME = String.raw`(?:${SCOPE}[\w.~-]+|[a-z\d][\w.~-]*)`;
const NPM: Layout = {
  mounts: oneOf(
    `/${GITLAB}/npm/`,
    `/${AZURE}/npm/(?:registry/)?`,
    `/${NEXUS}/`,
    `/${ARTIFACTORY}/npm/${PART}/`,
    `/${GITEA}/npm/`,
    `/npm/(?!-)${PART}/`,
  ),
  metadata: oneOf(`${NPM_NAME}(?:/${VERSION}|/latest)?`),
  file: oneOf(String.raw`${NPM_NAME}/-/(?:${SCOPE}|${VERSION}/)?[\w.~+-]+\.tgz`),
  elsewhere: oneOf(String.raw`/download/${SCOPE}[\w.~-]+/${VERSION}/[\da-f]+`),
};

const PYTHON_NAME = String.raw`[a-z\d][\w.-]*`;
const PYTHON_FILE = String.raw`${PYTHON_NAME}-\d[\w.!+-]*\.(?:whl|tar\.gz|tar\.bz2|tgz|zip)(?:\.metadata)?`;
const PYTHON: Layout = {
  mounts: oneOf(`/(?:${GITLAB}|${AZURE}|${GITEA})/pypi/`, `/${NEXUS}/`, `/(?:${ARTIFACTORY}/)?pypi/${PART}/`),
  metadata: oneOf(String.raw`(?:(?:${PART}/){0,3}\+?simple/)?${PYTHON_NAME}/`, `simple/${PYTHON_NAME}`),
  file: oneOf(
    String.raw`(?:${PYTHON_NAME}/(?:\d[^/]*/)?)?${PYTHON_FILE}`,
    `(?:${PART}/){0,3}(?:simple|packages|files|download)/(?:${PART}/){0,4}${PYTHON_FILE}`,
    String.raw`(?:${PART}/){0,4}${PYTHON_NAME}-\d[\w.!+-]*\.whl(?:\.metadata)?`,
  ),
  elsewhere: oneOf(String.raw`/(?:${PART}/){2,3}\+[ef]/(?:${PART}/)+${PYTHON_FILE}`),
};

const CRATE = String.raw`[\w-]+`;
const CARGO: Layout = {
  mounts: oneOf(),
  metadata: oneOf(
    String.raw`config\.json`,
    String.raw`1/\w|2/[\w-]{2}|3/(\w)/\1[\w-]{2}|([\w-]{2})/([\w-]{2})/\2\3[\w-]*`,
  ),
  file: oneOf(),
  // The registry's config.json names any place for its files.
  elsewhere: oneOf(
    String.raw`/(?:${PART}/)*(?:${CRATE}/${VERSION}/download|crates/${CRATE}/${VERSION}|${CRATE}-${VERSION}\.crate)`,
  ),
};

const LAYOUTS = { npm: NPM, yarn: NPM, pip: PYTHON, uv: PYTHON, cargo: CARGO };
/** Where code hosts serve a repository's files and archives, under names that a repository chooses. */
const SOURCE_CODE =
  /^(?:\/[^/]+){2,}(?<!\/crates|\/@[^/]+)\/(?:archive|raw|blob|src|get|media|tarball|zipball|releases|artifacts|repository)\//i;
/** What a server might read as another path than we do. */
const AMBIGUOUS = /\/\/|(?:\/|%2f)\.+(?:\/|%2f|$)|[;\\]|%(?!2f)/i;
/** Artifactory answers these with the caller's own credential. */
const OWN_LOGIN = /\/api\/npm\/(?:auth(?:\/|$)|[^/]+\/auth\/(?!-\/))/i;
const LONGEST_PATH = 1024;

/** The request must be sent with `url`'s own path, which has no dot segments left. */
export function isDownload(registry: Registry, method: string, url: URL): boolean {
  const base = new URL(registry.url);
  const path = plain(url.pathname);
  if ((method !== "GET" && method !== "HEAD") || url.origin !== base.origin || url.search) return false;
  if (path.length > LONGEST_PATH || AMBIGUOUS.test(path) || OWN_LOGIN.test(path)) return false;

  const layout = LAYOUTS[registry.tool];
  const own = plain(base.pathname).replace(/\/*$/, "/");
  const mounts = [...path.matchAll(/\//g)]
    .map(({ index }) => path.slice(0, index + 1))
    .filter((start) => layout.mounts.test(start));
  const follows = (shape: RegExp) => (start: string) =>
    path.startsWith(start) && shape.test(path.slice(start.length));
  // An index of Python packages keeps its files beside its pages.
  const top = layout === PYTHON ? own.replace(/\/\+?simple\/$/, "/") : own;

  const within = mounts.filter((start) => start.startsWith(own));
  if (within.some(follows(layout.metadata)) || mounts.some(follows(layout.file))) return true;
  if (SOURCE_CODE.test(path) && (top === "/" || !path.startsWith(top))) return false;
  return (
    follows(layout.metadata)(own) || [own, top].some(follows(layout.file)) || layout.elsewhere.test(path)
  );
}

/** Clients differ in which of these they escape. */
function plain(path: string): string {
  return path.replace(/%(?:40|2b|21|7e)/gi, decodeURIComponent).replaceAll("%20", "_");
}

function oneOf(...shapes: string[]): RegExp {
  return new RegExp(`^(?:${shapes.join("|")})$(?<=.)`, "i");
}
