// The facts about this machine that tell why its sandbox does not work.
import { readFileSync } from "node:fs";
import { release } from "node:os";
import { bubblewrapProgram, downloaded } from "../../../bin/runtime.js";
import { findProgram } from "../../base/programs.ts";
import { tried } from "../../wire/result.ts";
import { realPath, statOf } from "../files/resolve.ts";

const INSTALLERS = {
  "apt-get": "sudo apt-get update && sudo apt-get install",
  dnf: "sudo dnf install",
  pacman: "sudo pacman -S",
  zypper: "sudo zypper install",
  apk: "sudo apk add",
};

export interface Machine {
  platform: NodeJS.Platform;
  /** As `uname -r` prints it. */
  kernel: string;
  /** The start of a command that installs packages. */
  install?: string | undefined;
  /** The one that the sandbox would use, with links resolved. */
  bwrap?: { path: string; downloaded: boolean; setuid: boolean } | undefined;
  /** The system's own, whether or not it is new enough. */
  systemBwrap?: string | undefined;
  nsenter?: string | undefined;
  container?: "docker" | "podman" | "other" | undefined;
  /** Kernel settings, by their names for sysctl. */
  settings: Partial<Record<(typeof SETTINGS)[number], string | undefined>>;
  /** The AppArmor profile for bubblewrap that newer Ubuntus come with. */
  shippedProfile?: string | undefined;
}

const SETTINGS = [
  "kernel.apparmor_restrict_unprivileged_userns",
  "kernel.unprivileged_userns_clone",
  "user.max_user_namespaces",
  "user.max_net_namespaces",
] as const;
const SETUID = 0o4000;

export function lookAtMachine(): Machine {
  const bwrap = bubblewrapProgram();
  const nsenter = findProgram("nsenter");
  const valueOf = (name: string): string | undefined =>
    tried(() => readFileSync(`/proc/sys/${name.replace(".", "/")}`, "utf8").trim());
  return {
    platform: process.platform,
    kernel: release(),
    install: Object.entries(INSTALLERS).find(([program]) => findProgram(program))?.[1],
    bwrap:
      bwrap === undefined
        ? undefined
        : {
            path: realPath(bwrap),
            downloaded: bwrap === downloaded("bwrap"),
            setuid: ((statOf(realPath(bwrap))?.mode ?? 0) & SETUID) !== 0,
          },
    systemBwrap: findProgram("bwrap"),
    nsenter: nsenter && realPath(nsenter),
    container: containerKind(),
    settings: Object.fromEntries(SETTINGS.map((name) => [name, valueOf(name)])),
    shippedProfile: ["/etc/apparmor.d/bwrap-userns-restrict"].find(statOf),
  };
}

function containerKind(): Machine["container"] {
  if (statOf("/run/.containerenv")) return "podman";
  if (statOf("/.dockerenv")) return "docker";
  return statOf("/run/secrets/kubernetes.io") ? "other" : undefined;
}
