import { expect, test } from "vitest";
import { isLocalAddress } from "./addresses.ts";

test.each(
  "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 :: ::1 fe80::1 fd00::1 ::ffff:10.0.0.1 64:ff9b::a00:1".split(
    " ",
  ),
)("%s is local", (address) => {
  expect(isLocalAddress(address)).toBe(true);
});

test.each(["93.184.216.34", "172.32.0.1", "2606:2800::1", "64:ff9b::5db8:d822"])(
  "%s is public",
  (address) => {
    expect(isLocalAddress(address)).toBe(false);
  },
);
