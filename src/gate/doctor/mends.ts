// What to do about a sandbox that does not work. A line that starts with spaces is a command, ready to paste.
import { basename } from "node:path";
import { asWord, quoted } from "../../base/quoted.ts";
import type { Machine } from "./machine.ts";

type Mend = (machine: Machine, error: string) => string[];

/** WSL 1 reports `4.4.0-19041-Microsoft`, and WSL 2 `5.15.167.4-microsoft-standard-WSL2`. */
const WSL_1 = /-Microsoft$/;
const WSL_2 = /microsoft-standard|wsl2/i;
const MASKED_PROC = /Can't mount proc/;
const REFUSED = /(bwrap|nsenter): .*(Permission denied|not permitted|No permissions)/;
const PROFILE = "/etc/apparmor.d/interlock";

/** Every cause that the facts show is named, so that mending one does not only bring up the next. */
export function mendFor(machine: Machine, error: string): string {
  if (machine.platform === "darwin") return onMac(error).join("\n");
  if (machine.platform !== "linux")
    return "Interlock has a sandbox on Linux and macOS. On Windows, run it in WSL 2.";
  if (WSL_1.test(machine.kernel)) return FROM_WSL_1.join("\n");
  const lines = [programs, setuid, switches, container, appArmor].flatMap((mend) => mend(machine, error));
  return (lines.length > 0 ? lines : UNKNOWN).join("\n");
}

/** Nothing, if the project lies where it should. */
export function mendForProject(
  { kernel }: Pick<Machine, "kernel">,
  name: string,
  path: string,
): string | undefined {
  if (!WSL_2.test(kernel) || !/^\/mnt\/[a-z]\//.test(path)) return undefined;
  const copy = `~/${asWord(basename(path))}`;
  return [
    "On a Windows drive, files are slow and Linux is not told when Windows programs change them. Work on a copy in Linux:",
    `  cp -aT ${asWord(path)} ${copy}`,
    `  interlock project add ${copy} --name ${name}-linux`,
  ].join("\n");
}

const FROM_WSL_1 = [
  "WSL 1 has no user namespaces. In PowerShell, find this distribution's NAME and move it to WSL 2:",
  "  wsl --list --verbose",
  "  wsl --set-version NAME 2",
];

const UNKNOWN = [
  "No known cause fits. Install the newest bubblewrap, and see whether the kernel logs a refusal:",
  "  sudo dmesg | grep -iE 'apparmor|avc|seccomp|bwrap'",
  "Then start the host afresh, from a terminal that is in no sandbox itself:",
  "  interlock stop && interlock doctor",
];

function onMac(error: string): string[] {
  if (error.includes("lacks /usr/bin/sandbox-exec"))
    return [
      "sandbox-exec is part of macOS and cannot be installed. Update macOS, or run Interlock in a Linux virtual machine.",
    ];
  const cause = error.includes("sandbox_apply")
    ? "The host was started from inside another sandbox, and macOS does not nest them."
    : "No known cause fits.";
  return [
    `${cause} Start the host from Terminal:`,
    "  interlock stop && interlock doctor",
    "To see what macOS refused:",
    `  log show --last 5m --predicate 'sender == "Sandbox"'`,
  ];
}

const programs: Mend = ({ bwrap, systemBwrap, nsenter, install }, error) => {
  const lacksTools =
    !nsenter || /nsenter: (unrecognized|invalid) option|unshare: command not found/.test(error);
  const packages = [...(bwrap ? [] : ["bubblewrap"]), ...(lacksTools ? ["util-linux"] : [])];
  if (packages.length === 0) return [];
  const old =
    !bwrap && systemBwrap ? `${systemBwrap} is too old: it lacks --bind-fd or --disable-userns. ` : "";
  return [
    `${old}Install the newest ${packages.join(" and ")}${install ? ":" : " with your package manager."}`,
    ...(install ? [`  ${install} ${packages.join(" ")}`] : []),
    ...(bwrap
      ? []
      : [
          "If that is older than 0.10 and still does not do, install micromamba and let Interlock download one:",
          "  interlock doctor --fix",
        ]),
  ];
};

const setuid: Mend = ({ bwrap }) =>
  bwrap?.setuid
    ? [
        "A setuid bubblewrap cannot turn off nested user namespaces, and needs no setuid where they are allowed:",
        `  sudo chmod u-s ${asWord(bwrap.path)}`,
      ]
    : [];

const switches: Mend = ({ settings, container: inside }, error) => {
  const off = (
    [
      ["kernel.unprivileged_userns_clone", 1],
      ["user.max_user_namespaces", 15_000],
      ["user.max_net_namespaces", 15_000],
    ] as const
  ).flatMap(([name, value]) => (settings[name] === "0" ? `${name}=${value}` : []));
  // A limit that is used up, or set in a namespace above this one, does not show here.
  if (off.length === 0 && error.includes("max_*_namespaces exceeded"))
    off.push("user.max_user_namespaces=1000000");
  if (off.length === 0) return [];
  return [
    `Namespaces are switched off or used up. Allow them${inside ? ", on the machine that runs this container" : ""}:`,
    `  printf '%s\\n' ${off.join(" ")} | sudo tee /etc/sysctl.d/99-interlock.conf`,
    "  sudo sysctl -p /etc/sysctl.d/99-interlock.conf",
  ];
};

const container: Mend = ({ container: kind }, error) => {
  const masked = MASKED_PROC.test(error);
  if (!masked && !(kind && REFUSED.test(error))) return [];
  const docker =
    "  docker run --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined …";
  const podman =
    "  podman run --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt label=disable --security-opt unmask=ALL …";
  return [
    masked
      ? "Parts of /proc are masked, as in a container, so the kernel gives a sandbox no /proc of its own."
      : "This container's seccomp filter or security profile forbids namespaces or mounts.",
    "Start the container with these options. They loosen its own confinement, though less than --privileged does:",
    ...(kind === "podman" ? [podman] : kind === "docker" ? [docker] : [docker, podman]),
  ];
};

/**
 * The restriction is on making a namespace. nsenter only joins one, so it gets a profile only if it is what was refused.
 * A profile goes by path, so one for the downloaded bubblewrap would serve whatever program is put in its place.
 */
const appArmor: Mend = ({ settings, bwrap, nsenter, container: inside, shippedProfile }, error) => {
  if (settings["kernel.apparmor_restrict_unprivileged_userns"] !== "1" || (bwrap && !REFUSED.test(error)))
    return [];
  if (inside) {
    return [
      "AppArmor restricts user namespaces on the machine that runs this container. There, load a profile:",
      ...loading(["profile interlock-container flags=(unconfined) { userns, }"]),
      "Then start the container with apparmor=interlock-container in place of apparmor=unconfined.",
    ];
  }
  const own = bwrap && !bwrap.downloaded ? bwrap.path : undefined;
  const path = own ?? "/usr/bin/bwrap";
  // Two profiles for one path would leave it with neither.
  const shipped = shippedProfile !== undefined && path === "/usr/bin/bwrap";
  const profiles = [
    ...(shipped ? [] : [path]),
    ...(nsenter && error.includes("nsenter:") ? [nsenter] : []),
  ].map((program) => `profile interlock-${basename(program)} "${program}" flags=(unconfined) { userns, }`);
  return [
    "AppArmor lets only programs with a profile use user namespaces.",
    ...(bwrap?.downloaded
      ? [
          "The downloaded bubblewrap should get none, as any program of yours could take its place. Install the system's:",
          "  sudo apt-get update && sudo apt-get install bubblewrap",
        ]
      : []),
    "Load the profile:",
    ...(shipped ? [`  sudo apparmor_parser -r ${shippedProfile}`] : []),
    ...(profiles.length > 0 ? loading(profiles) : []),
  ];
};

function loading(profiles: string[]): string[] {
  return [
    `  printf '%s\\n' ${["abi <abi/4.0>,", ...profiles].map(quoted).join(" ")} | sudo tee ${PROFILE}`,
    `  sudo apparmor_parser -r ${PROFILE}`,
  ];
}
