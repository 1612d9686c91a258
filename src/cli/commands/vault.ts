import type { Command } from "commander";
import { visible } from "../../wire/visible.ts";
import { withHost } from "../host.ts";
import { define } from "../options.ts";
import { heading, type Json, jsonOption, listing, localTime, paint, report, table, warn } from "../print.ts";

export function addVault(program: Command): void {
  const vault = define(program, "vault", "look after the secrets that the host keeps", "vault list");

  define(vault, "list", "list the secrets, masked", "vault list")
    .addOption(jsonOption())
    .action(async (options: Json) => {
      listing(
        options,
        await withHost((call) => call("vault.list", {})),
        "The vault is empty. A registry's token goes in with: interlock project add .",
        (secrets) =>
          table([
            heading("SECRET", "VALUE", "STORED"),
            ...secrets.map(({ id, mask, storedAt }) => [
              visible(id),
              mask ? visible(mask) : paint("red", "does not open"),
              localTime(storedAt),
            ]),
          ]),
      );
    });

  define(vault, "rotate", "make a new key, seal every secret with it, and forget the old one", "vault rotate")
    .addOption(jsonOption())
    .action(async (options: Json) => {
      const rotation = await withHost((call) => call("vault.rotate", {}));
      report(options, rotation, ({ sealed, keyPlace }) => [
        `Sealed ${sealed} ${sealed === 1 ? "secret" : "secrets"} with a new key, which is in ${keyPlace}.`,
      ]);
      if (rotation.unopened === 0) return;
      warn(`${rotation.unopened} did not open with the old key either. See: interlock vault list`);
      process.exitCode = 1;
    });
}
