// Holds this machine's sandbox to its contract.
import type { Diagnosis } from "../../wire/api.ts";
import { messageOf } from "../../wire/result.ts";
import type { Gate } from "../gate.ts";
import { CONTRACT } from "./contract.ts";
import { lookAtMachine } from "./machine.ts";
import { mendFor } from "./mends.ts";
import { openTrials } from "./trial.ts";

/** One row for the sandbox, and one for each of its promises if a command starts at all. */
export async function diagnoseSandbox(gate: Gate): Promise<Diagnosis[]> {
  try {
    const backend = gate.backend();
    using trials = await openTrials(gate.places, backend);
    await trials.next().run("true");
    const clauses = CONTRACT.filter(({ only = backend.name }) => only === backend.name);
    const rows = await Promise.all(
      clauses.map(async (clause): Promise<Diagnosis> => {
        const breach = await clause.breach(trials.next()).catch(causeOf);
        return { id: `sandbox: ${clause.id}`, ok: !breach, detail: breach || clause.promise };
      }),
    );
    return [{ id: "sandbox", ok: true, detail: backend.name }, ...withMends(rows)];
  } catch (error) {
    return withMends([{ id: "sandbox", ok: false, detail: causeOf(error) }]);
  }
}

function withMends(rows: Diagnosis[]): Diagnosis[] {
  const machine = rows.some(({ ok }) => !ok) ? lookAtMachine() : undefined;
  return rows.map((row) => (row.ok || !machine ? row : { ...row, mend: mendFor(machine, row.detail) }));
}

/** Without the next step, which is to run the doctor. */
function causeOf(error: unknown): string {
  return messageOf(error)
    .replace(/\n.*interlock doctor.*$/, "")
    .replaceAll("\n", " ");
}
