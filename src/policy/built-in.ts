// The rules that every project starts with. The owner can remove any of them, project by project.
import type { Rule } from "./rule.ts";

/** Installed packages are public, and an installer must be able to replace them. */
const PACKAGES = ["node_modules/", "site-packages/", "**/vendor/bundle/"];
const PYTHON_ENVIRONMENT = ["bin/", "lib/", "lib64", "include/", "pyvenv.cfg"].map(
  (part) => `**/.env/${part}`,
);
const ENV_SAMPLES = ["example", "sample", "template", "dist", "defaults", "schema"].map(
  (end) => `.env*.${end}`,
);

function rules(effect: Rule["effect"], reason: string, patterns: Record<string, string[]>): Rule[] {
  return Object.entries(patterns).map(([pattern, except]) => ({ effect, pattern, except, reason }));
}

/** Each command is a program, or its first words, and the ways to go on from there. */
function commands(reason: string, starts: Record<string, string[]>): Rule[] {
  return Object.entries(starts)
    .flatMap(([start, ends]) => ends.map((end) => `${start} ${end}`.trim()))
    .map((command) => ({ effect: "ask", pattern: `run(${command})`, except: [], reason }));
}

const DOWN = ["down -v", "down --volumes", "rm -v", "rm --volumes"];
const VOLUMES = [
  ...DOWN.map((end) => `compose ${end}`),
  "volume rm",
  "volume remove",
  "volume prune",
  "system prune --volumes",
];
const GIT_RUNS = "git runs what its hooks and config name";
export const GIT_HOOKS_RULE: Rule = {
  effect: "ask",
  pattern: "write(**/.git/**/hooks/)",
  except: ["**/.git/**/refs/"],
  reason: GIT_RUNS,
};

export const BUILT_IN_RULES: readonly Rule[] = [
  ...rules("deny", "env files hold secrets", {
    "read(.env)": [...PYTHON_ENVIRONMENT, ...PACKAGES],
    "read(.env.*)": [...ENV_SAMPLES, ".env.d.ts", ...PACKAGES],
  }),
  ...rules("deny", "private keys and credentials are secret", {
    "read(id_rsa*)": ["*.pub", ...PACKAGES],
    "read(id_dsa*)": ["*.pub", ...PACKAGES],
    "read(id_ecdsa*)": ["*.pub", ...PACKAGES],
    "read(id_ed25519*)": ["*.pub", ...PACKAGES],
    "read(*.pem)": [
      "*cert.pem",
      "*chain.pem",
      "ca.pem",
      "*-ca.pem",
      "*bundle.pem",
      "*pub.pem",
      "*public.pem",
      ...PACKAGES,
    ],
    "read(*.key)": PACKAGES,
    "read(*.p12)": PACKAGES,
    "read(*.pfx)": PACKAGES,
    "read(.ssh/)": PACKAGES,
    "read(.gnupg/)": PACKAGES,
    "read(**/.aws/credentials)": PACKAGES,
    "read(.netrc)": PACKAGES,
    "read(.git-credentials)": PACKAGES,
    "read(.pypirc)": PACKAGES,
  }),
  GIT_HOOKS_RULE,
  ...rules("ask", GIT_RUNS, {
    "write(.git)": [".git/"],
    "write(**/.git/**/config)": ["**/.git/**/refs/"],
    "write(**/.git/**/config.worktree)": [],
    "write(**/.git/**/commondir)": [],
    "write(.husky/)": PACKAGES,
    "write(.githooks/)": PACKAGES,
  }),
  ...rules("ask", "agents and editors run what this file names", {
    "write(.mcp.json)": PACKAGES,
    "write(.claude)": PACKAGES,
    "write(.codex)": PACKAGES,
    "write(.gemini)": PACKAGES,
    "write(GEMINI.md)": PACKAGES,
    "write(.cursor)": PACKAGES,
    "write(.envrc)": PACKAGES,
    "write(.vscode)": PACKAGES,
    "write(.zed)": PACKAGES,
    "write(.idea)": PACKAGES,
  }),
  ...rules("ask", "it can delete files that undo does not cover", {
    "run(git clean)": ["git clean -n", "git clean --dry-run"],
  }),
  ...rules("ask", "it cannot be taken back", {
    "run(git push)": ["git push --dry-run"],
    "run(git subtree push)": [],
    "run(git send-pack)": [],
    "run(npm publish)": ["npm publish --dry-run"],
    "run(npm unpublish)": [],
    "run(pnpm publish)": ["pnpm publish --dry-run"],
    "run(yarn publish)": [],
    "run(yarn npm publish)": [],
    "run(bun publish)": [],
    "run(cargo publish)": ["cargo publish --dry-run"],
    "run(twine upload)": [],
    "run(uv publish)": [],
    "run(poetry publish)": [],
    "run(gem push)": [],
    "run(docker push)": [],
    "run(gh pr merge)": [],
    "run(gh release create)": [],
    "run(gh repo delete)": [],
    "run(kubectl delete)": [],
    "run(terraform apply)": [],
    "run(terraform destroy)": [],
  }),
  // programs/launchers.ts brings other spellings to these: `rake`, `mariadb`, `FLUSHALL`, `python manage.py`.
  ...commands("it wipes a database, which undo does not cover", {
    prisma: ["migrate reset", "db push --force-reset", "db push --accept-data-loss"],
    "drizzle-kit": ["push:* --force"],
    "sequelize*": ["db:drop", "db:migrate:undo:all"],
    knex: ["migrate:rollback --all"],
    "typeorm*": ["schema:drop"],
    supabase: ["db reset", "stop --no-backup"],
    rails: [
      "db:drop:*",
      "db:reset:*",
      "db:purge:*",
      "db:setup:*",
      "db:schema:load:*",
      "db:structure:load",
      "db:migrate:reset",
      "db:seed:replant",
      "db:truncate_all",
    ],
    "manage.py": ["flush", "reset_db", "reset_schema"],
    "django*": ["flush", "reset_db"],
    alembic: ["downgrade base"],
    artisan: ["migrate:fresh", "migrate:refresh", "migrate:reset", "db:wipe"],
    console: ["doctrine:*:drop"],
    mix: ["ecto.drop", "ecto.reset"],
    flyway: ["clean"],
    "mvn*": ["flyway:clean", "liquibase:dropAll"],
    "gradle*": ["flywayClean"],
    liquibase: ["drop-all", "dropAll"],
    sqlx: ["d* drop", "d* reset"],
    "cargo sqlx": ["d* drop", "d* reset"],
    diesel: ["database reset", "migration * --all"],
    "dotnet ef database": ["drop", "update 0"],
    "mikro-orm*": ["schema:drop", "schema:fresh", "migration:fresh"],
    dbmate: ["drop"],
    goose: ["reset"],
    dropdb: [""],
    pg_restore: ["-c", "--clean"],
    mongosh: ["--eval dropDatabase"],
    "psql -c": ["'drop database'", "'drop schema'"],
    "mysql -e": ["'drop database'", "'drop schema'"],
    mysqladmin: ["drop"],
    "mariadb-admin": ["drop"],
    "redis-cli": ["flushall", "flushdb"],
    "valkey-cli": ["flushall", "flushdb"],
  }),
  ...commands("it deletes volumes and the data in them, which undo does not cover", {
    docker: VOLUMES,
    podman: [...VOLUMES, "system reset"],
    "*-compose": DOWN,
  }),
];
