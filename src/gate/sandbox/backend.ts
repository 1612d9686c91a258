import { Failure } from "../../wire/result.ts";
import { findBubblewrap } from "./bubblewrap.ts";
import { findRuntime } from "./runtime.ts";
import type { Backend } from "./sandbox.ts";

/** This machine's sandbox. Where there is none, the failure says how to get one. */
export function findBackend(): Backend {
  if (process.platform === "linux") return findBubblewrap();
  if (process.platform === "darwin") return findRuntime();
  throw new Failure("unavailable", `There is no sandbox for ${process.platform}.\nUse Linux or macOS.`);
}
