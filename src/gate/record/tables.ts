/** The host's database. A released entry is never changed: a new format is a new entry. */
export const MIGRATIONS = [
  `CREATE TABLE calls (
     id TEXT PRIMARY KEY,
     project TEXT NOT NULL,
     agent TEXT NOT NULL,
     tool TEXT NOT NULL,
     state TEXT NOT NULL CHECK (state IN ('asked', 'approved', 'started', 'finished')),
     made_at INTEGER NOT NULL,
     expires_at INTEGER,
     question TEXT,
     input TEXT,
     digest TEXT,
     answer TEXT,
     result TEXT
   ) STRICT;
   CREATE INDEX open_calls ON calls (state) WHERE state != 'finished';

   CREATE TABLE keys (
     key TEXT NOT NULL,
     call TEXT NOT NULL,
     PRIMARY KEY (key, call)
   ) STRICT, WITHOUT ROWID;

   CREATE TABLE journal (
     call TEXT NOT NULL,
     path TEXT NOT NULL,
     before TEXT,
     after TEXT,
     in_place INTEGER NOT NULL
   ) STRICT;

   CREATE TABLE blobs (
     content TEXT NOT NULL,
     size INTEGER NOT NULL,
     bytes BLOB NOT NULL,
     UNIQUE (content, size)
   ) STRICT;

   CREATE TABLE entries (
     folder TEXT NOT NULL,
     name TEXT NOT NULL,
     mode INTEGER NOT NULL,
     size INTEGER NOT NULL,
     content TEXT NOT NULL,
     stamp TEXT,
     PRIMARY KEY (folder, name)
   ) STRICT, WITHOUT ROWID;
   CREATE INDEX unkept_entries ON entries (folder, name, content) WHERE content >= '~';

   CREATE TABLE deltas (
     seq INTEGER PRIMARY KEY AUTOINCREMENT,
     at INTEGER NOT NULL,
     change TEXT,
     path TEXT NOT NULL,
     before TEXT,
     after TEXT
   ) STRICT;
   CREATE INDEX deltas_by_change ON deltas (change);

   CREATE TABLE pruned (
     at INTEGER NOT NULL
   ) STRICT;

   CREATE TABLE changes (
     id TEXT PRIMARY KEY,
     project TEXT NOT NULL,
     agent TEXT NOT NULL,
     tool TEXT NOT NULL,
     summary TEXT NOT NULL,
     at INTEGER NOT NULL,
     overlapped TEXT NOT NULL,
     services TEXT NOT NULL,
     running TEXT
   ) STRICT, WITHOUT ROWID;

   CREATE TABLE checkpoints (
     id TEXT PRIMARY KEY,
     project TEXT NOT NULL,
     root TEXT NOT NULL,
     name TEXT,
     at INTEGER NOT NULL,
     seq INTEGER NOT NULL
   ) STRICT;

   CREATE TABLE sighted_up_to (
     folder TEXT PRIMARY KEY,
     seq INTEGER NOT NULL
   ) STRICT, WITHOUT ROWID;

   CREATE TABLE checkouts (
     root TEXT PRIMARY KEY,
     git_folder TEXT NOT NULL
   ) STRICT;

   CREATE TABLE sightings (
     git_folder TEXT PRIMARY KEY,
     tips TEXT NOT NULL DEFAULT '',
     merging INTEGER NOT NULL DEFAULT 0,
     owed TEXT CHECK (owed IN ('command', 'push'))
   ) STRICT;

   CREATE TABLE commits (
     git_folder TEXT NOT NULL,
     id TEXT NOT NULL,
     maker TEXT NOT NULL CHECK (maker IN ('owner', 'upstream', 'command', 'unconfirmed')),
     UNIQUE (git_folder, id)
   ) STRICT;
   CREATE INDEX commits_by_maker ON commits (git_folder, maker);

   CREATE TABLE uses (
     rule TEXT PRIMARY KEY,
     at INTEGER NOT NULL,
     command TEXT NOT NULL,
     path TEXT
   ) STRICT, WITHOUT ROWID;

   CREATE TABLE bindings (
     rule TEXT NOT NULL,
     project TEXT NOT NULL,
     name TEXT NOT NULL,
     content TEXT,
     bytes BLOB,
     seq INTEGER NOT NULL,
     PRIMARY KEY (rule, project, name)
   ) STRICT;

   CREATE TABLE secrets (
     row TEXT NOT NULL,
     field TEXT NOT NULL,
     sealed TEXT NOT NULL,
     at INTEGER NOT NULL,
     PRIMARY KEY (row, field)
   ) STRICT, WITHOUT ROWID;

   CREATE TABLE audit (
     id INTEGER PRIMARY KEY,
     entry TEXT NOT NULL,
     hash TEXT NOT NULL
   ) STRICT;`,
];
