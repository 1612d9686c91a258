// "Always": turns an approval into rules.
import type { Deed } from "../../policy/decide.ts";
import type { Params } from "../../wire/api.ts";
import { projectOf } from "../../wire/names.ts";
import { Failure, tried } from "../../wire/result.ts";
import type { RuleView } from "../../wire/rules.ts";
import type { Gate } from "../gate.ts";
import { connectionTo } from "../network/clearance.ts";
import { bind } from "../outside/bindings.ts";
import { leaveBy } from "../outside/offer.ts";
import { digestOf, prepare } from "../prepare.ts";
import type { CallRecord } from "../record/calls.ts";
import { run } from "../tools/run.ts";
import { checked, saveRules, sessionTerm, timeIn } from "./rules.ts";

type Always = NonNullable<Params<"request.approve">["always"]>;

/** Checks that the rules end the question, and returns what saves them. Nothing, if the call is no longer what the owner saw. */
export async function remembering(
  gate: Gate,
  request: CallRecord,
  { rules, lasts }: Always,
): Promise<(() => RuleView[]) | undefined> {
  const project = projectOf(request.project);
  const patterns =
    rules?.map((pattern) => checked(gate, { effect: "allow", pattern, except: [] }).pattern) ??
    request.question?.always?.rules;
  if (!patterns || !["run", "net", "access"].includes(request.tool)) {
    throw new Failure(
      "conflict",
      `No narrow rule would end this question: an ask rule wins over it, or the command cannot be told from others.\nApprove it once, give a rule of your own with --rule, or see: interlock rule list --project ${project}`,
    );
  }
  const prepared = request.tool === "run" ? await prepare(gate, request, run, request.input) : undefined;
  if (prepared && tried(() => digestOf(request, request.input, prepared.plan.stage())) !== request.digest)
    return undefined;

  const deeds: Deed[] = prepared?.deeds ?? [connectionTo(request.question?.summary ?? "")];
  const inspection = prepared?.plan.inspection;
  const leave = leaveBy(gate.projects.enter(request).scope, deeds, inspection, patterns);
  if (!leave)
    throw new Failure(
      "conflict",
      `Allowing ${patterns.join(" and ")} would not end this question, so nothing was saved.\nSee what is asked with: interlock approvals`,
    );
  const term =
    lasts === "session"
      ? sessionTerm(gate, request)
      : { until: lasts === undefined ? undefined : timeIn(lasts) };
  return () => {
    const saved = saveRules(
      gate,
      project,
      leave.rules.map((rule) => ({ effect: "allow", ...rule, except: [], ...term })),
    );
    if (inspection) bind(gate, gate.projects.enter(request).scope, inspection, () => true);
    return saved;
  };
}
