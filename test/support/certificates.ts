import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { scratchFolder } from "./world.ts";

/** A company's authority in the file `authority`, and what a server needs to be one of these names under it. */
export function companyCertificates(...names) {
  const cwd = scratchFolder();
  const make = (name, ...args) => {
    const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", `${name}.key`];
    execFileSync(
      "openssl",
      [
        "req",
        "-config",
        "/dev/null",
        "-x509",
        ...key,
        "-out",
        `${name}.crt`,
        "-subj",
        `/CN=${name}`,
        ...args,
      ],
      { cwd, stdio: "pipe" },
    );
  };
  make("company", "-addext", "basicConstraints=critical,CA:TRUE");
  const extensions = [
    `subjectAltName=${names.map((name) => `DNS:${name}`).join()}`,
    "basicConstraints=CA:FALSE",
  ];
  make(
    "server",
    "-CA",
    "company.crt",
    "-CAkey",
    "company.key",
    ...extensions.flatMap((each) => ["-addext", each]),
  );
  return {
    authority: `${cwd}/company.crt`,
    key: fs.readFileSync(`${cwd}/server.key`),
    cert: fs.readFileSync(`${cwd}/server.crt`),
  };
}
