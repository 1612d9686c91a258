// Preloaded into a host. Once the file FAULT_PLAN says "kill N" or "full N", the Nth write from
// then on ends the process, or fails as on a full disk. A third word counts only writes
// of that kind. Using the plan up removes the file.
import fs from "node:fs";
import { StatementSync } from "node:sqlite";

const { existsSync, readFileSync, rmSync, writeSync } = fs;
const plan = process.env.FAULT_PLAN ?? "";
let writes = 0;

function beforeWrite(kind, partly = () => {}) {
  if (!existsSync(plan)) return void (writes = 0);
  const [fault, at, only = kind] = readFileSync(plan, "utf8").split(" ");
  if (kind !== only || ++writes !== Number(at)) return;
  writes = 0;
  rmSync(plan);
  partly();
  if (fault === "kill") process.kill(process.pid, "SIGKILL");
  throw Object.assign(new Error("no space left on device"), { code: "ENOSPC" });
}

for (const name of [
  "mkdirSync",
  "writeFileSync",
  "ftruncateSync",
  "fdatasyncSync",
  "renameSync",
  "unlinkSync",
  "rmdirSync",
  "symlinkSync",
  "fchmodSync",
]) {
  const real = fs[name];
  fs[name] = (target, ...rest) => {
    const half = () => writeSync(target, rest[0].subarray(0, rest[0].length / 2));
    if (!String(target).includes("/scratch/")) beforeWrite(name, name === "writeFileSync" ? half : undefined);
    return real(target, ...rest);
  };
}

const run = Reflect.get(StatementSync.prototype, "run");
StatementSync.prototype.run = function (...values) {
  if (this.sourceSQL === "COMMIT") beforeWrite("commit");
  return run.apply(this, values);
};
