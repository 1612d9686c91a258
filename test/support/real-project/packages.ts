// Packages from this checkout's node_modules, packed again as a registry would hold them.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const CHECKOUT = fileURLToPath(new URL("../../..", import.meta.url));
const CACHE = join(CHECKOUT, "node_modules", ".cache", "tarballs");

interface Manifest {
  name: string;
  version: string;
  dependencies?: Record<string, string>;
  optionalDependencies?: Record<string, string>;
}

export interface Package {
  manifest: Manifest;
  tarball: string;
}

export function versionOf(name: string): string {
  return manifestIn(join(CHECKOUT, "node_modules", name)).version;
}

/** These packages, and all that they need on this platform. */
export function installedPackages(names: string[]): Package[] {
  const folders = new Set(names.map((name) => join(CHECKOUT, "node_modules", name)));
  const packages: Package[] = [];
  for (const folder of folders) {
    const manifest = manifestIn(folder);
    const optional = Object.entries(manifest.optionalDependencies ?? {});
    manifest.optionalDependencies = Object.fromEntries(optional.filter(([name]) => locate(name, folder)));
    for (const name of Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies })) {
      const found = locate(name, folder);
      if (found) folders.add(found);
    }
    const tarball = join(CACHE, `${manifest.name.replace("/", "+")}-${manifest.version}.tgz`);
    if (!fs.existsSync(tarball)) pack(folder, tarball);
    packages.push({ manifest, tarball });
  }
  return packages;
}

export function packageIn(folder: string): Package {
  pack(folder, `${folder}.tgz`);
  return { manifest: manifestIn(folder), tarball: `${folder}.tgz` };
}

function manifestIn(folder: string): Manifest {
  return JSON.parse(fs.readFileSync(join(folder, "package.json"), "utf8"));
}

function locate(name: string, from: string): string | undefined {
  const folder = join(from, "node_modules", name);
  if (fs.existsSync(folder)) return folder;
  return from.startsWith(CHECKOUT) ? locate(name, dirname(from)) : undefined;
}

/** Installers drop the archive's top folder, whatever its name. */
function pack(folder: string, tarball: string): void {
  const [top, partial] = [basename(folder), `${tarball}.${process.pid}`];
  fs.mkdirSync(dirname(tarball), { recursive: true });
  const flags = ["--hard-dereference", "--anchored", `--exclude=${top}/node_modules`, "-I", "gzip -1"];
  execFileSync("tar", [...flags, "-cf", partial, top], { cwd: dirname(folder) });
  fs.renameSync(partial, tarball);
}
