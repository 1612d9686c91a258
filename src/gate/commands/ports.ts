import type { PortView } from "../../wire/api.ts";
import { belongsTo } from "../../wire/names.ts";
import { errnoOf, Failure } from "../../wire/result.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";

/** The dev servers' ports that the owner has opened on loopback. They close when the host stops. */
export class Ports {
  readonly #open = new Map<number, { view: PortView; close: () => void }>();

  async open(sandbox: Sandbox, view: PortView): Promise<PortView> {
    const known = this.#open.get(view.hostPort)?.view;
    if (known?.project === view.project && known.port === view.port) return known;
    try {
      this.#open.set(view.hostPort, { view, close: await sandbox.expose(view.port, view.hostPort) });
      return view;
    } catch (error) {
      if (!["EADDRINUSE", "EACCES"].includes(errnoOf(error) ?? "")) throw error;
      throw new Failure(
        "conflict",
        `Port ${view.hostPort} on this machine is taken or reserved.\nChoose another with --as PORT.`,
      );
    }
  }

  close(hostPort: number): PortView {
    const port = this.#open.get(hostPort);
    if (!port) throw new Failure("not_found", `Port ${hostPort} is not open.\nSee: interlock status`);
    port.close();
    this.#open.delete(hostPort);
    return port.view;
  }

  all(): PortView[] {
    return [...this.#open.values()].map(({ view }) => view).toReversed();
  }

  closeAll(project?: string): void {
    for (const view of this.all())
      if (!project || belongsTo(project, view.project)) this.close(view.hostPort);
  }
}
