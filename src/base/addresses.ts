import ipaddr from "ipaddr.js";

/** Whether an address is anything but an ordinary one on the public internet. */
export function isLocalAddress(address: string): boolean {
  const parsed = ipaddr.process(address);
  if (parsed.range() !== "rfc6052") return parsed.range() !== "unicast";
  // On a NAT64 network every IPv4 address, public or not, is reached through this prefix.
  return isLocalAddress(parsed.toByteArray().slice(12).join("."));
}
