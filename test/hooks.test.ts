// What git's hooks run is protected like the hooks themselves, seen through the real gate.
import { expect, test } from "vitest";
import { createGate } from "./support/gate.ts";

test.each([
  [".git/hooks", "scripts/lint.sh"],
  ["tools/hooks", "tools/check.js"],
])("a hook in %s protects %s", async (folder, script) => {
  const app = await createGate({
    "scripts/lint.sh": "node tools/check.js src/a.js\n",
    "tools/check.js": "old",
  });
  app.git("init", "-q");
  if (folder !== ".git/hooks") app.git("config", "core.hooksPath", folder);
  app.write({ [`${folder}/pre-commit`]: "#!/bin/sh\n./scripts/lint.sh\n./absent.sh\n", "src/a.js": "old" });
  const before = app.read(script);

  await app.run(`echo new > ${script}; rm ${script}; mv scripts tools src; echo new > src/a.js`);
  for (const path of [script, "absent.sh"])
    expect((await app.ask("write", { path, content: "new" })).code).toBe("pending");
  expect([app.read(script), app.read("src/a.js"), app.exists("absent.sh")]).toEqual([before, "new\n", false]);
});
