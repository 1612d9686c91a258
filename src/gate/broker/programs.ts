// The broker's end inside the sandbox: what git runs in place of its signer and its transport.
// They need nothing but bash, and hold no secret but the command's own credential for the proxy.
import { BROKER } from "../network/proxy.ts";

export const SIGNER = "interlock-sign";
/** Git runs `git-remote-NAME` for a remote whose `vcs` is NAME. */
export const TRANSPORT = "interlock";
/** Git stops writing before it has read all, and bash cannot close half of a connection. No request holds this byte. */
export const END_OF_INPUT = 0x04;

const CALLING = String.raw`#!/usr/bin/env bash
proxy=$(printf %s "$HTTP_PROXY" | cut -d/ -f3)
call() { # the request's line, then its headers
  exec 3<>"/dev/tcp/$(printf %s "$proxy" | cut -d@ -f2 | tr : /)" || exit
  printf '%s\r\n' "$@" "Proxy-Authorization: Basic $(printf %s "$proxy" | cut -d@ -f1 | tr -d '\n' | base64)" '' >&3
}
answer() {
  read -r _ status _ <&3
  while read -r header <&3 && [ "$header" != $'\r' ]; do :; done
  [ "$status" = 200 ] || { cat <&3 >&2; exit 1; }
}
`;

/** Git names a file for ssh-keygen to sign, and pipes to gpg. Checking a signature needs no key of the owner's. */
const SIGN = String.raw`${CALLING}
sign() {
  call 'POST http://${BROKER}/sign HTTP/1.0' "Content-Length: $(( $(wc -c < "$1") ))"
  cat "$1" >&3; answer; cat <&3
}
for file; do :; done
case " $* " in
  ' -Y sign '*)
    (sign "$file" > "$file.sig") && exit
    # Some versions of git make an unsigned tag if the signer fails, but none if the signature is missing.
    rm "$file.sig"; [ "$(head -c 6 "$file")" = object ] ;;
  ' -Y '*) exec ssh-keygen "$@" ;;
  *' -bsau '*)
    file=$(mktemp) && trap 'rm "$file"' EXIT && cat > "$file" && sign "$file"
    printf '\n[GNUPG:] SIG_CREATED \n' >&2 ;;
  *) exec gpg "$@" ;;
esac
`;

const FETCH = String.raw`${CALLING}
call 'CONNECT ${BROKER}:1 HTTP/1.1' "X-Remote: $1"
answer
{ cat; printf '\x${END_OF_INPUT.toString(16)}'; } <&0 >&3 2>/dev/null &
exec cat <&3
`;

export const BROKER_PROGRAMS = { [SIGNER]: SIGN, [`git-remote-${TRANSPORT}`]: FETCH };
