import { access } from "./access.ts";
import { edit } from "./edit.ts";
import { type FollowUp, stop, wait } from "./follow-up.ts";
import { list } from "./list.ts";
import { patch } from "./patch.ts";
import { read } from "./read.ts";
import { run } from "./run.ts";
import { search } from "./search.ts";
import type { Tool } from "./tool.ts";
import { undo } from "./undo.ts";
import { write } from "./write.ts";

export const TOOLS: readonly (Tool | FollowUp)[] = [
  read,
  list,
  search,
  write,
  edit,
  patch,
  run,
  wait,
  stop,
  undo,
  access,
];
