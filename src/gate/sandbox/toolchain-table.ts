// Where each toolchain lives, and what of it commands may see. In a path, `*` stands for any part of one name.

export interface Toolchain {
  name: string;
  /** Moves it in the owner's shell, and tells commands where it is. */
  variable?: string;
  /** Where it is otherwise: the first of these that exists. Without any, it is the parent of a folder on PATH. */
  places?: string[];
  /** A folder is this toolchain only if it holds one of these. */
  signs: string[];
  /** Only these parts are mounted, so commands can write beside them. Otherwise the whole folder is. */
  parts?: string[];
  /** Each folder that holds this file is a part: one installed version. */
  versions?: string;
  /** Its own folder in the private home, which commands find at the owner's path. */
  privateAs?: string;
  /** Secrets and data, which stay out. */
  hidden?: string[];
  /** The installations in it, which may have settings of their own. */
  installs?: string;
  /** What else commands need in their environment. */
  variables?: Record<string, string>;
}

/** With pyenv's shims read-only, this hook would make every `pip install` fail after it has worked. */
const PIP_REHASH = "pyenv.d/exec/pip-rehash";
const CONDA_SETTINGS = [
  ".condarc",
  "condarc",
  "condarc.d",
  ".mambarc",
  "conda-meta/state",
  "conda-meta/history",
  "etc/conda/activate.d/env_vars.sh",
];

export const TOOLCHAINS: Toolchain[] = [
  {
    name: "nvm",
    variable: "NVM_DIR",
    places: ["~/.nvm", "$XDG_CONFIG_HOME/nvm"],
    signs: ["nvm.sh", "versions/node"],
    installs: "versions/node/*",
  },
  {
    name: "fnm",
    variable: "FNM_DIR",
    places: ["$XDG_DATA_HOME/fnm", "~/.fnm", "~/Library/Application Support/fnm"],
    signs: ["node-versions"],
    installs: "node-versions/*/installation",
  },
  {
    name: "mise",
    variable: "MISE_DATA_DIR",
    places: ["$XDG_DATA_HOME/mise"],
    signs: ["installs"],
    installs: "installs/node/*",
    // Trust lets a config file run code, which any command can do anyway.
    variables: { MISE_TRUSTED_CONFIG_PATHS: "/" },
  },
  {
    name: "asdf",
    variable: "ASDF_DATA_DIR",
    places: ["~/.asdf"],
    signs: ["installs"],
    installs: "installs/nodejs/*",
  },
  {
    name: "volta",
    variable: "VOLTA_HOME",
    places: ["~/.volta"],
    signs: ["tools"],
    parts: ["bin", "tools", "layout.v*"],
    installs: "tools/image/node/*",
  },
  {
    name: "nodenv",
    variable: "NODENV_ROOT",
    places: ["~/.nodenv"],
    signs: ["shims"],
    installs: "versions/*",
  },
  {
    name: "corepack",
    variable: "COREPACK_HOME",
    places: ["$XDG_CACHE_HOME/node/corepack"],
    signs: ["v1"],
    versions: "v1/*/*/.corepack",
    parts: ["lastKnownGood.json"],
    // Otherwise it would try to write to that file.
    variables: { COREPACK_DEFAULT_TO_LATEST: "0" },
  },
  {
    name: "pnpm",
    places: ["$PNPM_HOME", "$XDG_DATA_HOME/pnpm", "~/Library/pnpm"],
    signs: ["pnpm", "global"],
  },
  {
    name: "pyenv",
    variable: "PYENV_ROOT",
    places: ["~/.pyenv"],
    signs: ["shims"],
    hidden: [PIP_REHASH],
    installs: "versions/*",
  },
  {
    name: "uv's Pythons",
    variable: "UV_PYTHON_INSTALL_DIR",
    places: ["$XDG_DATA_HOME/uv/python"],
    signs: ["*/bin"],
  },
  {
    name: "uv's tools",
    variable: "UV_TOOL_DIR",
    places: ["$XDG_DATA_HOME/uv/tools"],
    signs: ["*/uv-receipt.toml"],
    // uvx writes beside them.
    versions: "*/uv-receipt.toml",
    installs: "*",
  },
  {
    name: "pipx",
    variable: "PIPX_HOME",
    places: ["~/.local/pipx", "$XDG_DATA_HOME/pipx", "~/Library/Application Support/pipx"],
    signs: ["venvs"],
    parts: ["venvs", "shared", "py"],
    installs: "venvs/*",
  },
  {
    name: "conda",
    variable: "CONDA_PREFIX",
    signs: ["conda-meta"],
    hidden: ["pkgs", ...CONDA_SETTINGS, ...CONDA_SETTINGS.map((name) => `envs/*/${name}`)],
    installs: "envs/*",
  },
  { name: "rustup", variable: "RUSTUP_HOME", places: ["~/.rustup"], signs: ["toolchains"] },
  // The rest holds the registry token, and sources whose path is part of every build's fingerprint.
  {
    name: "cargo",
    variable: "CARGO_HOME",
    places: ["~/.cargo"],
    signs: ["bin", "registry"],
    parts: ["bin"],
    privateAs: ".cargo",
  },
  { name: "Go", variable: "GOROOT", signs: ["pkg/tool"] },
  { name: "goenv", variable: "GOENV_ROOT", places: ["~/.goenv"], signs: ["shims"] },
  {
    name: "JDK",
    variable: "JAVA_HOME",
    signs: ["lib/jvm.cfg", "jmods", "jre/lib/rt.jar"],
    hidden: ["conf/management/jmxremote.password"],
  },
  { name: "sdkman", variable: "SDKMAN_DIR", places: ["~/.sdkman"], signs: ["candidates"] },
  { name: "rbenv", variable: "RBENV_ROOT", places: ["~/.rbenv"], signs: ["shims"] },
  {
    name: "Homebrew",
    variable: "HOMEBREW_PREFIX",
    signs: ["Cellar"],
    hidden: [
      "var",
      "etc/homebrew",
      "etc/my.cnf",
      "etc/redis.conf",
      "etc/valkey.conf",
      "etc/mongod.conf",
      "etc/rabbitmq",
      "etc/*.key",
      "Library/Taps",
      "Homebrew/Library/Taps",
      "etc/odbc.ini",
      "etc/wireguard",
      `opt/pyenv/${PIP_REHASH}`,
    ],
  },
  // The rest holds the daemon's socket, and the daemon builds and downloads outside the sandbox.
  { name: "Nix", places: ["/nix"], signs: ["store"], parts: ["store"] },
  {
    name: "Playwright's browsers",
    variable: "PLAYWRIGHT_BROWSERS_PATH",
    places: ["$XDG_CACHE_HOME/ms-playwright", "~/Library/Caches/ms-playwright"],
    signs: ["*/INSTALLATION_COMPLETE"],
    // Its other folders are browser profiles, with their cookies.
    versions: "*/INSTALLATION_COMPLETE",
    variables: { PLAYWRIGHT_SKIP_BROWSER_GC: "1" },
  },
];

/** Files in an installation that stay out if they hold a credential. */
export const INSTALL_SETTINGS = ["etc/npmrc", "pip.conf", "uv-receipt.toml", "pipx_metadata.json"];
export const SYSTEM_SETTINGS = ["/etc/npmrc", "/etc/pip.conf", "/etc/xdg/pip/pip.conf", "/etc/uv/uv.toml"];
/** What any other `bin` folder on PATH needs beside it. */
export const BESIDE_BIN = ["lib", "lib64", "libexec", "include", "pyvenv.cfg"];

export const XDG_FOLDERS: Record<string, string> = {
  XDG_CONFIG_HOME: ".config",
  XDG_DATA_HOME: ".local/share",
  XDG_CACHE_HOME: ".cache",
};
