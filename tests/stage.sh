# shellcheck shell=bash
# stage NAME COMMAND...: runs the command, prints how long it took, and returns its status.
stage() {
  local began=$SECONDS code=0
  "${@:2}" || code=$?
  echo "== $1: $( ((code)) && echo FAILED || echo ok) in $((SECONDS - began)) s ($SECONDS s since ${0#./} began)"
  return "$code"
}
