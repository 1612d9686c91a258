// What the project's repository holds, and the private package that it depends on.
import { versionOf } from "./packages.ts";
import { ACCOUNT } from "./postgres.ts";

export const PUBLIC_PACKAGES = ["vite", "pg", "husky", "@playwright/test"];
export const SHOP_NAME = "Harbour Supplies";
/** The hooks add a line here each time that they run. Git ignores it. */
const HOOK_LOG = "hooks.log";

const json = (value: object): string => `${JSON.stringify(value, null, 2)}\n`;
const manifest = (name: string, rest: object): string =>
  json({ name, private: true, type: "module", ...rest });
const ranges = (...names: string[]): Record<string, string> =>
  Object.fromEntries(names.map((name) => [name, `^${versionOf(name)}`]));

export const PRIVATE_PACKAGE = {
  "package.json": json({ name: "@example/money", version: "1.2.0", type: "module", exports: "./index.js" }),
  "index.js": "export const euros = (cents) => `EUR ${(cents / 100).toFixed(2)}`;\n",
};

export function repositoryFiles(ports: { database: number; preview: number }): Record<string, string> {
  const money = { "@example/money": "^1.2.0" };
  return {
    ".gitignore": "node_modules/\ndist/\ntest-results/\n*.log\n.env\n",
    ".env.example":
      "VITE_SHOP_NAME=\nVITE_API_PATH=/api\nDATABASE_URL=\nPAYMENT_SECRET_KEY=\nSESSION_SECRET=\n",
    "package.json": manifest("shop", {
      scripts: {
        prepare: "husky",
        lint: "node --check packages/api/orders.js",
        build: "pnpm --recursive build",
        test: "pnpm --recursive test",
        e2e: "pnpm --filter web e2e",
      },
      devDependencies: ranges("husky"),
    }),
    "pnpm-workspace.yaml": "packages:\n  - apps/*\n  - packages/*\nupdateNotifier: false\n",
    "compose.yaml": `services:
  db:
    image: postgres:17
    environment:
      POSTGRES_USER: ${ACCOUNT.user}
      POSTGRES_PASSWORD: ${ACCOUNT.password}
    ports:
      - "${ports.database}:5432"
`,
    ".husky/pre-commit": `echo "pre-commit sandbox=$INTERLOCK_SANDBOX" >> ${HOOK_LOG}\npnpm lint\n`,

    "packages/api/package.json": manifest("api", {
      scripts: { test: "node --env-file=../../.env --test --test-reporter=tap" },
      dependencies: { ...money, ...ranges("pg") },
    }),
    "packages/api/orders.js": `import { euros } from "@example/money";

export async function placeOrder(database, item, cents) {
  await database.query("create table if not exists orders (id serial primary key, item text, price text)");
  const sql = "insert into orders (item, price) values ($1, $2) returning item, price";
  return (await database.query(sql, [item, euros(cents)])).rows[0];
}
`,
    "packages/api/orders.test.js": `import assert from "node:assert/strict";
import test from "node:test";
import pg from "pg";
import { placeOrder } from "./orders.js";

test("an order is stored", async (t) => {
  assert.ok(process.env.DATABASE_URL, "DATABASE_URL is not set");
  const database = new pg.Pool({ connectionString: process.env.DATABASE_URL });
  t.after(() => database.end());
  assert.deepEqual(await placeOrder(database, "rope", 1250), { item: "rope", price: "EUR 12.50" });
});
`,

    "apps/web/package.json": manifest("web", {
      scripts: { build: "vite build", preview: "vite preview", e2e: "playwright test" },
      dependencies: money,
      devDependencies: ranges("@playwright/test", "vite"),
    }),
    "apps/web/vite.config.js": `export default {
  envDir: "../..",
  preview: { host: "127.0.0.1", port: ${ports.preview}, strictPort: true },
};
`,
    "apps/web/index.html": `<!doctype html>
<title>Shop</title>
<h1></h1>
<button>Add rope</button>
<output></output>
<script type="module" src="/main.js"></script>
`,
    "apps/web/main.js": `import { euros } from "@example/money";

let cents = 0;
document.querySelector("h1").textContent = import.meta.env.VITE_SHOP_NAME;
document.querySelector("button").onclick = () => {
  document.querySelector("output").textContent = euros((cents += 1250));
};
`,
    "apps/web/playwright.config.js": `import { execSync } from "node:child_process";

const url = "http://127.0.0.1:${ports.preview}";

export default {
  reporter: "list",
  webServer: { command: "vite preview", url },
  use: {
    baseURL: url,
    launchOptions: {
      executablePath: execSync("command -v chromium", { encoding: "utf8" }).trim(),
      // Whatever Chromium would fetch for itself has nowhere to go.
      args: ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    },
  },
};
`,
    "apps/web/shop.spec.js": `import { expect, test } from "@playwright/test";

test("the basket adds up", async ({ page }) => {
  await page.goto("/");
  await expect(page.getByRole("heading")).toHaveText("${SHOP_NAME}");
  await page.getByRole("button").click();
  await expect(page.getByRole("status")).toHaveText("EUR 12.50");
});
`,
  };
}
