import { decide } from "./decide.ts";
import { patternFor } from "./net-pattern.ts";
import type { NetStep } from "./rule.ts";
import { allowing, type Scope } from "./scope.ts";

/** The pattern that "always" would allow, if saving it would really end the question. */
export function alwaysFor(scope: Scope, step: NetStep): string | undefined {
  const pattern = patternFor(step);
  return decide(allowing(scope, "net", pattern), [step]).effect === "allow" ? pattern : undefined;
}
