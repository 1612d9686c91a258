export const MASK = "[masked]";
export const SHORTEST_SECRET = 6;
const SECRET_NAME = String.raw`(?:pass(?:word|wd|phrase)?|pwd|secret|token|credentials?|(?:api|access|private|secret)[-_]?key|_key|auth)`;
const VALUE = String.raw`(?:"[^"]{0,500}"|'[^']{0,500}'|[^\s"'&;|]+)`;
const SAME_COMMAND = String.raw`[^\n|;&]{0,200}?`;

/** Each keeps its first group and masks the rest of its match. */
const SHAPES = [
  /()-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[^]*?(?:-----END [A-Z ]{0,20}-----|$)/g,
  /(:\/\/[^\s/:@]{0,200}:)[^\s/]{1,500}(?=@)/g,
  /(https?:\/\/)[^\s/:@]{16,500}(?=@)/g,
  /(\b(?:authorization|cookie)["']?\s{0,3}:\s{0,3}["']?)[^\n"']+/gi,
  /(\bbearer )[\w.~+/=-]{8,}/gi,
  /((?:^|\s)(?:-u|--user)[ =]["']?[^\s:]{1,200}:)[^\s"']+/g,
  /(\b(?:mysql\w{0,8}|mariadb|sshpass)\b[^\n|;&]{0,200}?\s-p ?)[^\s-]\S*/g,
  new RegExp(String.raw`(\b(?:docker|podman|registry) login\b${SAME_COMMAND}\s-p[ =]?)(?!-)${VALUE}`, "g"),
  new RegExp(String.raw`(\b(?:redis|valkey)-cli\b${SAME_COMMAND}\s-a )${VALUE}`, "g"),
  new RegExp(
    String.raw`(\b(?:config(?:ure)?|npm) set ${SAME_COMMAND}${SECRET_NAME}["']? {1,3})(?!-)${VALUE}`,
    "gi",
  ),
  new RegExp(String.raw`(${SECRET_NAME}(?:[-_]\w{1,20})?["']?\s{0,3}[=:]\s{0,3})${VALUE}`, "gi"),
  new RegExp(String.raw`(\s--[\w-]{0,30}?${SECRET_NAME} )(?!-)${VALUE}`, "gi"),
  /()\b(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|npm_|pypi-|hf_|AIza)[\w-]{16,}/g,
  /()\b(?:AKIA|ASIA)[A-Z\d]{16}\b/g,
  /()\beyJ[\w-]{8,2000}\.[\w-]{8,}\.[\w-]*/g,
];
/** Most text has no shape in it, and one pass shows that. */
const ANY_SHAPE = new RegExp(SHAPES.map(({ source }) => source).join("|"), "i");

/** Hides the known values, and whatever has the shape of a credential. */
export function maskSecrets(text: string, known: readonly string[] = []): string {
  const values = known
    .filter((value) => value.length >= SHORTEST_SECRET)
    .toSorted((a, b) => b.length - a.length);
  const withoutKnown = values.reduce((rest, value) => rest.replaceAll(value, MASK), text);
  if (!ANY_SHAPE.test(withoutKnown)) return withoutKnown;
  return SHAPES.reduce((rest, shape) => rest.replace(shape, `$1${MASK}`), withoutKnown);
}
