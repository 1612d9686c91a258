import { type Launch, sourceOf } from "../../policy/programs/launch.ts";
import { fits } from "../../policy/wildcard.ts";
import { turboTasksIn } from "./manifest.ts";

/** The lines that would run what these tasks depend on. `^build` is taken to mean that of every package. */
export function dependenciesOf({ scripts = [], where }: Launch, folders: Iterable<string>): string[] {
  const filters = (where?.selectors ?? []).flatMap((selector) => [{ text: "--filter" }, selector]);
  return [...folders]
    .flatMap((folder) => turboTasksIn(folder) ?? [])
    .filter(([task]) => scripts.some((name) => fits(name, task.replace(/.*#/, ""))))
    .flatMap(([, { dependsOn = [] }]) => dependsOn)
    .map((task) =>
      task.startsWith("^")
        ? `turbo run ${sourceOf([{ text: task.slice(1) }])}`
        : `turbo run ${sourceOf([{ text: task }, ...filters])}`,
    );
}
