// The rules that ask before a database is wiped, and how every rule sees through package scripts.
import { describe, expect, test } from "vitest";
import { createGate, lower } from "./support/gate.ts";
import { createOutside, writeProgram } from "./support/outside.ts";

const RESET = "prisma migrate reset";
const json = JSON.stringify;
const scripts = (all, more = {}) => json({ scripts: all, ...more });
const lines = (text) => text.trim().split(/\s*\n\s*/);

/** The commands whose verdict is not the one given. */
async function otherThan(app, verdict, text, outside = false) {
  const commands = lines(text);
  const views = await app.owner("check", { commands, outside, agent: "tester" });
  return commands.filter((_, index) => views[index].verdict !== verdict);
}

describe("built-in rules", () => {
  test("ask before a database or a volume is wiped, however the program is launched", async () => {
    const wiping = `
      npx prisma migrate reset --force
      mongosh app --eval 'db.dropDatabase()'
      pg_restore --clean -d app dump
      mise exec -- prisma migrate reset
      docker compose rm -fsv
      npx -y prisma@5 db push --force-reset
      pnpm prisma db push --accept-data-loss
      pnpm exec prisma migrate reset
      pnpm --filter db exec prisma migrate reset
      pnpm -C db dlx prisma@latest migrate reset
      pnpm exec -c 'prisma migrate reset && echo done'
      npm exec -w db -- prisma migrate reset
      yarn prisma migrate reset
      yarn run prisma migrate reset
      yarn workspace db prisma migrate reset
      bunx --bun prisma migrate reset
      bun x prisma migrate reset
      dotenv -e .env -- prisma migrate reset
      pnpm dotenv -e .env.test -- prisma migrate reset
      dotenvx run -f .env.test -- prisma migrate reset
      cross-env NODE_ENV=test prisma migrate reset
      ./node_modules/.bin/prisma migrate reset
      drizzle-kit push --force
      npx sequelize-cli db:drop
      npx knex migrate:rollback --all
      ts-node ./node_modules/typeorm/cli.js schema:drop
      supabase db reset --linked
      bin/rails db:drop
      bundle exec rake RAILS_ENV=test db:create db:schema:load
      ruby bin/rails db:reset:primary
      python manage.py flush --noinput
      uv run python3.12 api/manage.py reset_db
      uv run manage.py flush
      python -m django flush
      poetry run alembic -c a.ini downgrade base
      php artisan migrate:fresh --seed
      vendor/bin/sail artisan db:wipe
      php bin/console doctrine:database:drop --force
      MIX_ENV=test mix do compile, ecto.drop, ecto.create
      flyway -url=jdbc:h2:mem:a clean
      ./mvnw flyway:clean
      liquibase drop-all
      cargo sqlx db reset -y
      diesel database reset
      dotnet ef database drop
      dropdb app
      mysqladmin -u root drop app
      redis-cli -n 2 FlushAll
      valkey-cli -u "$URL" FLUSHDB async
      psql "$URL" -c "select 1;  Drop  SCHEMA public cascade"
      psql app --command="DROP DATABASE $NAME"
      mariadb -uroot -psecret -e 'DROP DATABASE app'
      docker compose down -v
      docker compose -f a.yml -f b.yml down --remove-orphans --volumes
      docker-compose -f a.yml down -v
      podman compose down -v
      podman-compose down --volumes
      docker volume rm data
      docker system prune -af --volumes
      docker compose -f a.yml run --rm -e A=b web bin/rails db:reset
      docker exec -it db sh -c 'dropdb app'`;
    expect(await otherThan(await createGate(), "ask", wiping)).toEqual([]);
  });

  test("leave their neighbours alone", async () => {
    const harmless = `
      npx prisma migrate dev --name reset
      pnpm prisma migrate deploy
      prisma db push
      pnpm add prisma migrate reset
      pnpm why dropdb
      drizzle-kit push
      knex migrate:rollback
      bin/rails db:create db:migrate db:seed db:reset_counters
      python manage.py migrate
      python report.py flush
      alembic downgrade -1
      php artisan migrate
      mix ecto.migrate
      ./mvnw clean
      diesel migration run
      dotnet ef database update
      redis-cli get FLUSHALL
      psql -c "select 'drop database'"
      docker compose down
      docker compose run -v a:b web echo down
      docker volume ls
      docker system prune
      echo prisma migrate reset`;
    expect(await otherThan(await createGate(), "allow", harmless)).toEqual([]);
  });
});

describe("package scripts", () => {
  const SINGLE = {
    "package.json": scripts({
      "db:reset": RESET,
      "db:push": "prisma db push",
      pretest: "npm run -s db:reset",
      test: "vitest",
      seed: "true",
      postseed: "docker compose down -v",
      lint: "oxlint",
      both: "run-s lint 'db:*'",
      dev: "concurrently -n a,b 'npm:lint' 'npm:db:res*'",
      dropdb: "echo only a name",
      deploy: "git push",
      ci: RESET,
      ping: "npm run pong",
      pong: "npm run ping",
    }),
    "src/a.ts": "",
    "tool/package.json": scripts({ lint: RESET, postinstall: RESET }),
  };

  test("are seen through, in all the ways to start one", async () => {
    const app = await createGate(SINGLE);
    const asking = `
      npm run db:reset
      npm --loglevel warn run-script db:reset
      npm --unheard-of value run db:reset
      npm t
      npm run seed
      pnpm db:reset
      pnpm deploy
      yarn ci
      pnpm run '/^db:.*/'
      corepack pnpm test
      yarn db:reset
      bun run db:reset
      node --run db:reset
      npm run db:push -- --force-reset
      pnpm db:push --force-reset
      npm run both
      npx npm-run-all -p "db:push -- --force-reset"
      yarn dev
      cd src && npm run db:reset
      cd tool && npm run lint
      cd "$(pwd)" && npm test
      npm run lint --prefix tool
      pnpm -C tool lint
      npm --prefix tool ci
      yarn --cwd tool
      bash -c 'npm run db:reset'`;
    const routine = `
      npm run lint
      npm run lint db:reset
      pnpm lint test
      npm run db:push
      npm run db:push --force-reset
      npm install db:reset
      npm --prefix tool ci --ignore-scripts
      yarn --cwd tool --version
      npm view test
      npm ci
      npm run
      bun test
      pnpm dropdb
      npm run ping`;
    expect([await otherThan(app, "ask", asking), await otherThan(app, "allow", routine)]).toEqual([[], []]);
  });

  test.each([
    ["package.json", { "package.json": scripts({ all: "turbo run test" }, { workspaces: ["packages/*"] }) }],
    [
      "pnpm-workspace.yaml",
      {
        "package.json": scripts({ all: "turbo run test" }),
        "pnpm-workspace.yaml": "\uFEFFpackages:\r\n  - './packages/**'\r\n  - '!**/fixtures/**'\r\n",
        "packages/web/fixtures/a/package.json": scripts({ lint: RESET }),
      },
    ],
  ])("of a workspace in %s are narrowed to a package that is plainly named", async (_, files) => {
    const app = await createGate({
      ...files,
      "turbo.json":
        '{ "tasks": { // comment\n "e2e": { "dependsOn": ["^test"] }, "ci": { "dependsOn": ["test", "ci"] } } }',
      "packages/db/package.json": scripts({ test: RESET, prepare: RESET }, { name: "@acme/db" }),
      "packages/web/package.json": scripts({ test: "vitest", lint: "oxlint" }, { name: "web" }),
      "packages/web/node_modules/dep/package.json": scripts({ lint: RESET }),
    });
    const asking = `
      pnpm -r test
      pnpm -F '*' all
      pnpm run -r test
      pnpm --filter @acme/db test
      pnpm -F db run test
      pnpm --filter=./packages/db test
      pnpm --filter web... test
      pnpm --filter '!web' test
      pnpm -F db exec npm test
      pnpm install
      npm test -w packages/db
      npm test -ws
      yarn workspace @acme/db test
      yarn workspaces foreach -A run test
      yarn workspaces run test
      bun --filter '*' run test
      npm run all
      turbo run ci
      turbo run e2e --filter web
      cd packages/web && pnpm -w all
      pnpm turbo test --filter @acme/db
      npx turbo run lint @acme/db#test`;
    const routine = `
      pnpm -r lint
      pnpm --filter web test
      pnpm install --filter web
      npm test --workspace web
      yarn workspace web test
      turbo run test ci --filter=web
      cd packages/web && npm test`;
    expect([await otherThan(app, "ask", asking), await otherThan(app, "allow", routine)]).toEqual([[], []]);
  });

  test("are read as people save them, and anew when they change", async () => {
    const app = await createGate({
      "package.json": `\uFEFF{\r\n"scripts": {"a": "${RESET}", "b": 1}\r\n}\r\n`,
    });
    expect(await otherThan(app, "ask", "npm run a")).toEqual([]);
    for (const text of [scripts({ a: "true" }), "{", "null", scripts([], { workspaces: 3 })]) {
      app.write({ "package.json": text });
      expect(await otherThan(app, "allow", "npm run a\npnpm -r a")).toEqual([]);
    }
  });

  test("that are too much to follow are asked about", async () => {
    lower({ followedScripts: 50, manifestBytes: 20_000 });
    const app = await createGate({
      "package.json": scripts({ grow: "npm run grow -- more" }),
      "big/package.json": scripts({ a: "true" }, { description: "x".repeat(20_000) }),
    });
    const views = await app.owner("check", {
      commands: ["npm run grow", "npm -C big run a"],
      agent: "tester",
    });
    const asked = { verdict: "ask", reason: expect.stringContaining("too many or too large") };
    expect(views).toMatchObject([asked, asked]);
  });

  test("run after a yes, unless they were edited meanwhile", async () => {
    const manifest = (more) => ({
      "packages/db/package.json": scripts({ reset: `${RESET}${more}` }, { name: "db" }),
    });
    const app = await createGate({ "package.json": json({ workspaces: ["packages/*"] }), ...manifest("") });
    writeProgram(app.path("node_modules/.bin/prisma"), "touch ../../wiped");
    async function approve(meanwhile) {
      const { id, code, text } = await app.ask("run", { command: "npm run reset -w db" });
      const { reason } = (
        await app.owner("check", { commands: ["npm run reset -w db"], agent: "tester" })
      )[0];
      expect(reason).toContain(`The script reset in packages/db runs \`${RESET}\`, which needs the owner's`);
      expect(text).toContain(reason);
      expect(await app.owner("request.list")).toMatchObject([{ reasons: [reason] }]);
      expect([code, app.exists("wiped")]).toEqual(["pending", false]);
      app.write(meanwhile);
      await app.owner("request.approve", { id });
      return [(await app.call("wait", { id })).code, app.exists("wiped")];
    }
    expect(await approve(manifest(" && echo more"))).toEqual(["drifted", false]);
    expect(await approve({})).toEqual(["ok", true]);
  });

  test("are bound by the owner's rules, in the sandbox and outside it", async () => {
    const files = { "package.json": scripts({ ship: "tool deploy", reset: RESET, lint: "tool lint" }) };
    const app = await createOutside(files, ["npm", "deny run(tool deploy)"]);
    for (const outside of [false, true]) {
      expect(await app.run("npm run ship", { outside })).toMatchObject({ code: "not_authorized" });
      expect(await otherThan(app, "ask", "npm run reset", outside)).toEqual([]);
      expect(await otherThan(app, "allow", "npm run lint", outside)).toEqual([]);
    }
    expect((await app.request("npm run reset")).always).toBeUndefined();
    expect(app.ran()).toEqual([]);
  });

  test("in a file that may not be read keep their text to themselves", async () => {
    const app = await createOutside(
      {
        "private/package.json": scripts({ a: "npm --prefix .. run open -- s3cret", b: "dropdb s3cret" }),
        "package.json": scripts({ open: "dropdb" }),
      },
      ["npm", "deny read(private/package.json)"],
    );
    for (const command of ["cd private && npm run a", "cd private && npm run b"]) {
      expect(await otherThan(app, "allow", command)).toEqual([]);
      const result = await app.ask("run", { command, outside: true });
      expect(result).toMatchObject({ code: "pending", text: expect.stringContaining("may not read") });
      expect(json([result, await app.owner("request.list")])).not.toContain("s3cret");
    }
  });
});
