// The programs that the tests and the benchmark run, and how to get those that are missing.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { cacheFolder, downloaded, installFromConda, onPath } from "../bin/runtime.js";

const DEBIAN_POSTGRES = "/usr/lib/postgresql";

/**
 * Each program's package. Those from conda-forge need no root, and are not put on PATH.
 * @type {Record<string, { debian: string } | { conda: string }>}
 */
const PROGRAMS = {
  // For sandbox-runtime, which the sandbox's contract is also tested against.
  socat: { conda: "socat" },
  initdb: { conda: "postgresql" },
  chromium: { debian: "chromium" },
  curl: { debian: "curl" },
  git: { debian: "git" },
  gpg: { debian: "gnupg" },
  ip: { debian: "iproute2" },
  openssl: { debian: "openssl" },
  ssh: { debian: "openssh-client" },
  "ssh-agent": { debian: "openssh-client" },
  "ssh-keygen": { debian: "openssh-client" },
  // Debian's package would start a server for the whole machine.
  sshd: { conda: "openssh" },
};

/**
 * The full path of a program that `providePrograms` sees to.
 * @param {string} program
 * @returns {string}
 */
export function findProgram(program) {
  const found = locate(program);
  if (found) return found;
  throw new Error(
    `${program} is not installed.\nRun this through npm test or npm run bench, which install it.`,
  );
}

/**
 * Installs what is missing, or ends this process and says what to install.
 * @param {string[]} [programs]
 * @returns {void}
 */
export function providePrograms(programs = Object.keys(PROGRAMS)) {
  if (process.platform !== "linux") return;
  const missing = Object.entries(PROGRAMS).filter(([name]) => programs.includes(name) && !locate(name));
  for (const [name, source] of missing) {
    if (!("conda" in source) || !onPath("micromamba")) continue;
    console.error(`Downloading ${source.conda}, once.`);
    inCacheOf(name, (open) => {
      installFromConda(name, source.conda);
      if (open) fs.chmodSync(path.dirname(fs.realpathSync(path.join(cacheFolder(), name))), 0o755);
    });
  }
  const packages = missing.flatMap(([, source]) => ("debian" in source ? [source.debian] : []));
  if (packages.length > 0) installFromDebian([...new Set(packages)]);

  const absent = missing.filter(([name]) => !locate(name));
  if (absent.length === 0) return;
  const wanted = new Set(absent.flatMap(([, source]) => Object.values(source)));
  console.error(
    `These programs are needed, and could not be installed: ${absent.map(([name]) => name).join(", ")}.`,
  );
  console.error(
    `Install ${[...wanted].join(", ")} with your package manager, put them on PATH, and try again.`,
  );
  process.exit(1);
}

/**
 * @param {string} program
 * @returns {string | undefined}
 */
function locate(program) {
  // An ordinary user's PATH lacks the sbin folders, and Debian keeps PostgreSQL's off everyone's.
  const versions = fs.existsSync(DEBIAN_POSTGRES) ? fs.readdirSync(DEBIAN_POSTGRES) : [];
  const others = [
    "/usr/sbin",
    "/sbin",
    ...versions.map((version) => path.join(DEBIAN_POSTGRES, version, "bin")),
  ];
  const folders = [...(process.env["PATH"] ?? "").split(path.delimiter), ...others];
  const places = folders
    .filter((folder) => path.isAbsolute(folder))
    .map((folder) => path.join(folder, program));
  return [...places, inCacheOf(program, () => downloaded(program))].find((place) => fs.existsSync(place));
}

/**
 * Root must run PostgreSQL as another user, who cannot enter root's home, and conda-forge's build cannot be moved.
 * So root keeps that one download in the machine's cache, open to all.
 * @template T
 * @param {string} program
 * @param {(open: boolean) => T} work
 * @returns {T}
 */
function inCacheOf(program, work) {
  if (program !== "initdb" || process.getuid?.() !== 0) return work(false);
  const own = path.dirname(cacheFolder());
  process.env["XDG_CACHE_HOME"] = "/var/cache";
  try {
    return work(true);
  } finally {
    process.env["XDG_CACHE_HOME"] = own;
  }
}

/**
 * Does nothing where that would take a password. A failure leaves the programs missing.
 * @param {string[]} packages
 * @returns {void}
 */
function installFromDebian(packages) {
  const sudo = process.getuid?.() === 0 ? [] : ["sudo", "--non-interactive"];
  /** @param {string[]} args */
  const asRoot = (...args) =>
    spawnSync("env", [...sudo, "env", ...args], { stdio: ["ignore", 2, 2] }).status === 0;
  if (!onPath("apt-get") || !asRoot("true")) return;
  console.error(`Installing ${packages.join(", ")} with apt-get, once.`);
  const apt = ["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"];
  asRoot(...apt, "update");
  asRoot(...apt, "install", "--yes", "--no-install-recommends", ...packages);
}
