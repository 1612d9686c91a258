import { decide } from "./decide.ts";
import { patternFor } from "./net-pattern.ts";
import { compileRule, type NetStep } from "./rule.ts";
import type { Scope } from "./scope.ts";

/** The pattern that "always" would allow, if saving it would really end the question. */
export function alwaysFor(scope: Scope, step: NetStep): string | undefined {
  const pattern = patternFor(step);
  const added = compileRule({ effect: "allow", pattern, except: [] }, scope, (path) => path);
  const widened = { ...scope, rules: { ...scope.rules, net: [...scope.rules.net, ...added] } };
  return decide(widened, [step]).effect === "allow" ? pattern : undefined;
}
