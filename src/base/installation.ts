import { fileURLToPath } from "node:url";
import manifest from "../../package.json" with { type: "json" };

export const VERSION: string = manifest.version;

/** A file of the installed package, such as `dist/host.js`. The same from source and from the build. */
export function installed(path: string): string {
  return fileURLToPath(new URL(path, import.meta.resolve("interlock-gateway/package.json")));
}
