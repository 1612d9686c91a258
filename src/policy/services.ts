// Services whose clients can do all that the owner can, or use the owner's keys.
import { type Destination, isSocket } from "./net-pattern.ts";

const SOCKETS = [
  // Containers, virtual machines and packages.
  /docker|podman|containerd|cri-?o|buildkit|colima|orbstack|libvirt|\blx[cd]\b|incus|snapd|daemon-socket/,
  // What starts programs, or types into them.
  /systemd|\bd?bus\b|x11-unix|wayland|tmux|\bscreens?\b|nvim|emacs|vscode|tailscaled/,
  // What holds keys.
  /ssh|gpg-agent|gnupg|keyring|agent\.(sock|\d+)|launchd.*listeners/,
];
/** Docker's own API. */
const PORTS = new Set([2375, 2376]);

export function amountsToRoot({ host, port }: Destination): boolean {
  const nameAndFolder = host.toLowerCase().split("/").slice(-2).join("/");
  return isSocket(host) ? SOCKETS.some((sign) => sign.test(nameAndFolder)) : PORTS.has(port);
}
