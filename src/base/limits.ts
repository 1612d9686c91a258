// Every bound on size, nesting, number and time. docs/reference.md lists those that users can meet.
const KB = 1024;
const MB = 1024 * KB;
const SECOND = 1000;
const MINUTE = 60 * SECOND;

export const LIMITS = {
  /** One line on the host's socket. */
  messageBytes: 48 * MB,
  policyBytes: 4 * MB,
  importedRules: 2000,
  pathChars: 4096,
  linkHops: 40,
  /** A file of the owner's in which a toolchain keeps its settings. */
  toolSettingsBytes: 256 * KB,
  /** Of one toolchain whose versions or packages each take a mount. */
  mountedVersions: 12,
  /** Linux takes no single argument over 128 KB. */
  commandBytes: 120 * KB,
  shellDepth: 64,
  shellWork: 500 * KB,
  /** The names that the globs of one command are tried on, to bind an approval to its files. */
  globNames: 50_000,
  /** The names outside the project, and the links, that are looked at to tell what one line would read. */
  surveyedNames: 20_000,
  /** The commands and redirects of a line that would leave the sandbox. */
  outsideParts: 1000,
  /** The files that one command is bound to. */
  boundFiles: 500,
  /** The package scripts that are followed from one line. */
  followedScripts: 5000,
  /** One package.json, and all the scripts that are followed from one line. */
  manifestBytes: MB,

  /** The text of one result. */
  resultBytes: 48 * KB,
  readLines: 2000,
  /** How long `read` may look for its first line. */
  seekMs: 20 * SECOND,
  /** Model providers take 5 MB of base64. */
  imageBytes: 3.5 * MB,
  editableBytes: 32 * MB,
  /** All that one call reads and writes of the files that it changes. The host does nothing else meanwhile. */
  draftBytes: 64 * MB,
  patchFiles: 1000,
  listEntries: 1000,
  searchHits: 200,
  mostSearchHits: 2000,
  searchLineBytes: 400,
  searchMs: MINUTE,
  diffMs: SECOND,
  /** The diff of one request, as JSON. Those of all the open requests of an agent fit in one message. */
  diffBytes: 256 * KB,

  treeEntries: 2_000_000,
  /** Guarded paths and the folders above them. bubblewrap takes 9,000 arguments, and slows as they grow. */
  sandboxMounts: 1500,
  /** How long a file system may take to report the watcher's own marker. */
  barrierMs: 2 * SECOND,

  /** Undo covers files up to `editableBytes`, and ignored ones up to this. */
  ignoredBytes: 2 * MB,
  /** An ignored folder with more names than this is not covered. */
  ignoredNames: 1000,
  /** A project's files of over `largeBytes` are covered until they come to `largeTotalBytes`. */
  largeBytes: 256 * KB,
  largeTotalBytes: 2048 * MB,
  /** A change this young is kept, however much room it takes. */
  changeGraceMs: 60 * MINUTE,
  /** All the merging of one undo. The host does nothing else meanwhile. */
  mergeMs: 3 * SECOND,
  /** The paths that are listed of one change. */
  changePaths: 100_000,
  /** The owner's commits that are searched for the content of a protected file. */
  searchedCommits: 2000,

  commandMs: 10 * MINUTE,
  longestCommandMs: 24 * 60 * MINUTE,
  runningCommands: 64,
  /** Each of the head and the tail that a cut result keeps. */
  outputEdgeBytes: 12 * KB,
  /** The output of one command that is kept on disk for `wait`. */
  outputKeptBytes: 64 * MB,
  keptOutputs: 50,
  dialMs: 20 * SECOND,
  /** For a package manager to say what its default registry is. */
  askToolMs: 5 * SECOND,
  /** One of the doctor's commands, and how long its output may stay open after it. */
  trialMs: 10 * SECOND,
  lingerMs: SECOND,
  /** The ports and sockets that are forwarded into one sandbox. */
  forwards: 100,
  /** The names that one project's commands can resolve without the proxy, until the host stops. */
  aliases: 50_000,
  /** An env file that commands may read, or a team's profile. */
  settingsBytes: 256 * KB,
  /** A commit object that the host signs. */
  commitBytes: MB,
  /** Long enough to unlock a key, or to touch one. */
  signMs: 2 * MINUTE,
  keychainMs: 30 * SECOND,

  openRequestsPerAgent: 100,
  callsKeptMs: 7 * 24 * 60 * MINUTE,
  auditTextChars: 4000,
  auditFlushMs: 250,
  /** What the database's write-ahead log shrinks to after a large transaction. */
  writeAheadBytes: 16 * MB,
  logBytes: 16 * MB,
  hostStartMs: 30 * SECOND,
} as const;
