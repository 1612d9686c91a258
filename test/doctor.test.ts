// The doctor's checks of the sandbox: they pass on a sound one, fail on a broken one, and come with a mend.
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { findProgram } from "../src/base/programs.ts";
import { diagnose } from "../src/gate/doctor.ts";
import { mendFor, mendForProject } from "../src/gate/doctor/mends.ts";
import { findBubblewrap } from "../src/gate/sandbox/bubblewrap.ts";
import { findRuntime } from "../src/gate/sandbox/runtime.ts";
import { createGate, lower } from "./support/gate.ts";
import { scratchMachine } from "./support/world.ts";

const UNSHARE = findProgram("unshare") ?? "unshare";
const CLI = new URL("../bin/interlock.js", import.meta.url).pathname;

async function sandboxRows(backend) {
  const { gate } = await createGate({}, { backend });
  const rows = (await diagnose(gate, false)).filter(({ id }) => id.startsWith("sandbox"));
  expect(fs.readdirSync(gate.places.scratch).filter((name) => name.startsWith("doctor-"))).toEqual([]);
  return rows;
}

/** The real sandbox, with `start` or its site changed. */
function broken({ start = (job, sandbox, _site) => sandbox.start(job), site: changed = {}, more = {} }: any) {
  const real = findBubblewrap();
  return () => ({
    name: real.name,
    async open(site) {
      const sandbox = await real.open({ ...site, ...changed });
      return { ...sandbox, ...more, start: (job) => start(job, sandbox, site) };
    },
  });
}

const withLayout = (change) => ({
  start: (job, sandbox, site) =>
    sandbox.start({ ...job, layout: { ...job.layout, ...change(job.layout, site) } }),
});
const withAccess = (from, to) =>
  withLayout(({ mounts }) => ({
    mounts: mounts.map((mount) => (mount.access === from ? { ...mount, access: to } : mount)),
  }));
const withMount = (where, access) =>
  withLayout(({ mounts }, site) => ({
    mounts: [...mounts, { path: path.join(site.root, where), folder: true, access }],
  }));

/** Commands that hold this text run in a user namespace and no more. */
const unconfined = (text) => ({
  async start(job, sandbox, site) {
    if (!job.command.includes(text)) return sandbox.start(job);
    const [child, output] = site.pipes.connect(([out]) =>
      spawn(UNSHARE, ["-Ur", "bash", "-c", job.command], {
        cwd: job.cwd,
        env: job.env,
        stdio: ["ignore", out, out],
      }),
    );
    return {
      output,
      ended: once(child, "exit").then(([code]) => code),
      kill: (signal) => child.kill(signal),
    };
  },
});

describe("the contract", () => {
  test.each([
    [findBubblewrap, 13],
    [findRuntime, 10],
  ])("holds for a sound sandbox (%#)", async (backend, count) => {
    const rows = await sandboxRows(backend);
    expect(rows.filter(({ ok }) => !ok)).toEqual([]);
    expect(rows).toHaveLength(count);
  });

  const losesCode = {
    start: (job, sandbox) => sandbox.start({ ...job, command: job.command.replace("exit 3", "") }),
  };
  test.each([
    ["commands", "gave 0", losesCode],
    ["project", "could not write", withAccess("write", "read")],
    ["home", "could open", withMount("../elsewhere", "read")],
    ["denied files", "read a denied file", withAccess("hidden", "read")],
    ["protected files", "changed a protected file", withAccess("read", "write")],
    ["protected files", "renamed the folder", unconfined("mv ")],
    ["system", "wrote to a toolchain", withMount("../toolchain", "write")],
    ["network", "past the proxy", unconfined("cat < /dev/tcp")],
    ["proxy", "did not reach", { site: { onConnection: (socket) => socket.destroy() } }],
    ["ports", "no port could be opened", { more: { loopback: undefined } }],
    ["processes", "lived on", unconfined("setsid")],
    ["capabilities", "has capabilities", unconfined("/proc/self/status")],
    ["namespaces", "made a user namespace", unconfined("unshare")],
  ])("fails on %s alone, when that is broken: %s", async (id, detail, how) => {
    const failed = (await sandboxRows(broken(how))).filter(({ ok }) => !ok);
    expect(failed).toEqual([
      { id: `sandbox: ${id}`, ok: false, detail: expect.stringContaining(detail), mend: expect.any(String) },
    ]);
  });

  test("is not tried where no command starts or ends", async () => {
    const noFolder = { start: (job, sandbox) => sandbox.start({ ...job, cwd: "/absent" }) };
    expect(await sandboxRows(broken(noFolder))).toMatchObject([
      { id: "sandbox", ok: false, detail: expect.stringMatching(/no command starts: bwrap: .*absent/) },
    ]);
    lower({ trialMs: 200 });
    const hangs = { start: (job, sandbox) => sandbox.start({ ...job, command: "sleep 60" }) };
    expect(await sandboxRows(broken(hangs))).toMatchObject([
      { ok: false, detail: "a command did not end in time" },
    ]);
  });
});

describe("in namespaces of the test's own", () => {
  test.each([
    [
      "echo 0 > /proc/sys/user/max_user_namespaces",
      /ENOSPC[^]*\n +printf .* user.max_user_namespaces=15000 \| sudo tee/,
    ],
    [
      "mount --bind /dev/null /proc/version",
      /Can't mount proc[^]*\n +(docker|podman) run .*(systempaths|unmask)=/,
    ],
  ])("the doctor prints the mend after: %s", async (damage, mend) => {
    const { env } = scratchMachine();
    const script = `${damage} || exit; "$@" doctor; code=$?; "$@" stop; exit $code`;
    const args = ["--user", "--map-root-user", "--mount", "sh", "-c", script, "sh", process.execPath, CLI];
    const { code, stdout } = await new Promise<any>((resolve) =>
      execFile(UNSHARE, args, { env }, (error, out) => resolve({ code: error?.code, stdout: out })),
    );
    expect(stdout).toMatch(/FAIL +sandbox /);
    expect(stdout).toMatch(mend);
    expect(code).toBe(1);
  });
});

describe("mends", () => {
  const BWRAP = { path: "/usr/bin/bwrap", downloaded: false, setuid: false };
  const SOUND = {
    platform: "linux",
    kernel: "6.8.0-51-generic",
    install: "sudo dnf install",
    bwrap: BWRAP,
    nsenter: "/usr/bin/nsenter",
    settings: {},
  };
  const UBUNTU = { settings: { "kernel.apparmor_restrict_unprivileged_userns": "1" } };
  const LOOPBACK = "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted";
  const NO_NAMESPACE = "bwrap: No permissions to create a new namespace";
  const mend = (facts, error = "") => mendFor({ ...SOUND, ...facts }, error);

  test.each([
    [{ bwrap: undefined }, "", /dnf install bubblewrap\n[^]*doctor --fix/, /too old|util-linux/],
    [{ bwrap: undefined, systemBwrap: "/usr/bin/bwrap" }, "", /bwrap is too old/, /util-linux/],
    [{ nsenter: undefined }, "", /dnf install util-linux$/, /bubblewrap/],
    [{}, "nsenter: unrecognized option '--preserve-credentials'", /install util-linux/, /bubblewrap/],
    [{ bwrap: { ...BWRAP, setuid: true } }, "", /chmod u-s \/usr\/bin\/bwrap/, /sysctl/],
    [{ settings: { "kernel.unprivileged_userns_clone": "0" } }, NO_NAMESPACE, /userns_clone=1 /, /max_user/],
    [UBUNTU, LOOPBACK, /interlock-bwrap "\/usr\/bin\/bwrap"[^]*apparmor_parser -r/, /nsenter|apt-get/],
    [
      UBUNTU,
      "nsenter: reassociate to namespace 'ns/net' failed: Operation not permitted",
      /interlock-nsenter/,
      /apt/,
    ],
    [
      { ...UBUNTU, bwrap: { path: "/cache/bwrap", downloaded: true } },
      LOOPBACK,
      /install bubblewrap/,
      /cache/,
    ],
    [{ ...UBUNTU, shippedProfile: "/etc/apparmor.d/its-own" }, LOOPBACK, /-r \S+its-own/, /tee/],
    [
      { ...UBUNTU, container: "docker" },
      LOOPBACK,
      /docker run[^]*apparmor=interlock-container/,
      /interlock-bwrap/,
    ],
    [UBUNTU, "a command read a denied file", /No known cause/, /AppArmor/],
    [
      {},
      "bwrap: nesting depth or /proc/sys/user/max_*_namespaces exceeded (ENOSPC)",
      /max_user_namespaces=/,
      /clone/,
    ],
    [{ container: "docker" }, NO_NAMESPACE, /seccomp=unconfined .*systempaths=unconfined/, /podman/],
    [{ container: "podman" }, "bwrap: Can't mount proc on /newroot/proc", /unmask=ALL/, /docker/],
    [{ kernel: "4.4.0-19041-Microsoft", bwrap: undefined }, "", /wsl --set-version NAME 2/, /install/],
    [
      { platform: "darwin" },
      "sandbox-exec: sandbox_apply: Operation not permitted",
      /does not nest/,
      /bubblewrap/,
    ],
    [{ platform: "darwin" }, "this machine lacks /usr/bin/sandbox-exec.", /part of macOS/, /bubblewrap/],
  ])("%j, %s", (facts, error, wanted, unwanted) => {
    expect(mend(facts, error)).toMatch(wanted);
    expect(mend(facts, error)).not.toMatch(unwanted);
  });

  test("the command that writes the AppArmor profile prints a whole one", () => {
    const [, command = ""] = /^ +(printf .*) \| sudo tee/m.exec(mend(UBUNTU, LOOPBACK)) ?? [];
    expect(execFileSync("sh", ["-c", command], { encoding: "utf8" })).toBe(
      'abi <abi/4.0>,\nprofile interlock-bwrap "/usr/bin/bwrap" flags=(unconfined) { userns, }\n',
    );
  });

  test("a project on a Windows drive is to be moved, under WSL 2 only", () => {
    const wsl = { kernel: "5.15.167.4-microsoft-standard-WSL2" };
    expect(mendForProject(wsl, "app", "/mnt/c/code/my app")).toContain(
      "cp -aT '/mnt/c/code/my app' ~/'my app'",
    );
    expect(mendForProject(wsl, "app", "/mnt/data/app")).toBeUndefined();
    expect(mendForProject(SOUND, "app", "/mnt/c/code/app")).toBeUndefined();
  });
});
