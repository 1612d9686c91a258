import { chmodSync, statSync } from "node:fs";
import type { Command } from "commander";
import { VERSION } from "../../base/installation.ts";
import { findPlaces } from "../../base/places.ts";
import type { Diagnosis } from "../../wire/api.ts";
import { messageOf } from "../../wire/result.ts";
import { visible, visibleLines } from "../../wire/visible.ts";
import { withHost } from "../host.ts";
import { define } from "../options.ts";
import { type Json, jsonOption, paint, report, say, table } from "../print.ts";

export function addDoctor(program: Command): void {
  define(program, "doctor", "check this machine, and say how to mend what is wrong", "doctor --fix")
    .option(
      "--fix",
      "download bubblewrap if it is missing, make the policy private, and take unsafe filters out of it",
    )
    .addOption(jsonOption())
    .action(async ({ fix, ...options }: Json & { fix?: boolean }) => {
      if (fix) await mend();
      const diagnoses = await diagnose(fix ?? false);
      report(options, diagnoses, () => table(diagnoses.flatMap(rowsOf)));
      if (diagnoses.some(({ ok }) => !ok)) process.exitCode = 1;
    });
}

async function mend(): Promise<void> {
  const { offerBubblewrap } = await import("../../../bin/runtime.js");
  offerBubblewrap();
  const { policy } = findPlaces();
  if (((statSync(policy, { throwIfNoEntry: false })?.mode ?? 0) & 0o077) === 0) return;
  chmodSync(policy, 0o600);
  say(`Made ${policy} private.`);
}

async function diagnose(fix: boolean): Promise<Diagnosis[]> {
  try {
    return await withHost(async (call) => {
      const { pid, version, logFile } = await call("status", {});
      const current = version === VERSION;
      const detail = `pid ${pid}, version ${version}, log in ${logFile}`;
      const host = {
        id: "host",
        ok: current,
        detail,
        mend: current ? undefined : `This is version ${VERSION}. Run: interlock stop`,
      };
      return [host, ...(await call("doctor", { fix }))];
    });
  } catch (error) {
    const [detail = "", ...next] = messageOf(error).split("\n");
    return [{ id: "host", ok: false, detail, mend: next.join(" ") }];
  }
}

function rowsOf({ id, ok, risky, detail, mend: how }: Diagnosis): string[][] {
  const mark = risky ? paint("yellow", "RISK") : ok ? paint("green", "ok") : paint("red", "FAIL");
  return [[mark, id, visible(detail)], ...(how ? visibleLines(how) : []).map((line) => ["", "", line])];
}
