import { type Document, isCollection, isScalar, isSeq } from "yaml";
import type { Policy } from "../../policy/schema.ts";
import type { Gate } from "../gate.ts";

type Path = (string | number)[];

/** Edits that leave the comments around them alone. */
export interface Edit {
  /** `undefined` removes the entry. */
  set(path: Path, value: unknown): void;
  append(path: Path, value: unknown): void;
}

/** The one way that the host changes the policy. The audit entry is on the disk first. */
export function changePolicy(
  gate: Gate,
  project: string | undefined,
  summary: string,
  work: (edit: Edit) => void,
): Policy {
  const record = (): void =>
    gate.database.durably(() => gate.audit.append({ event: "policy", project, summary }));
  return gate.policy.change((document) => work(editorOf(document)), record);
}

function editorOf(document: Document): Edit {
  function makeRoom(path: Path, empty: object): void {
    if (path.length === 0) return;
    makeRoom(path.slice(0, -1), {});
    const node = document.getIn(path, true);
    if (!isCollection(node)) replace(path, empty);
    // What was written as `[]` or `{}` grows downwards like the rest of the file.
    else if (node.items.length === 0) node.flow = false;
  }
  function replace(path: Path, value: unknown): void {
    const old = document.getIn(path, true);
    const node = document.createNode(value, { flow: path.at(-1) === "grants" || path.at(-2) === "envFiles" });
    if (isScalar(old) || isCollection(old))
      Object.assign(node, { comment: old.comment, commentBefore: old.commentBefore });
    document.setIn(path, node);
  }
  return {
    set(path, value) {
      if (value === undefined) {
        if (document.hasIn(path)) document.deleteIn(path);
        return;
      }
      makeRoom(path.slice(0, -1), {});
      replace(path, value);
    },
    append(path, value) {
      makeRoom(path, []);
      const list = document.getIn(path, true);
      if (isSeq(list)) list.add(document.createNode(value));
    },
  };
}
