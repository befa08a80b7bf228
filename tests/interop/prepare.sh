#!/bin/sh
# shellcheck disable=SC2154
# What this folder's run and ../frameworks/run share. Each sets $here to its folder, and $work to where it installs.
root=$(cd "$here/../.." && pwd)
OACP_BIN=${OACP_BIN:-$root/target/debug/oacp}
[ -x "$OACP_BIN" ] || { echo "$OACP_BIN is missing: run cargo build, or set OACP_BIN" >&2; exit 2; }
OACP_BIN=$(realpath "$OACP_BIN")
export OACP_BIN
cd "$here" || exit

# install_once NAME INSTALLER...: makes the environment NAME, and gives requirements/NAME.txt to the installer.
install_once() {
    environment=$work/$1
    lock=requirements/$1.txt
    shift
    cmp -s "$lock" "$environment/installed" && return
    python3 -m venv --clear "$environment"
    "$@" "$lock"
    cp "$lock" "$environment/installed"
}

install_node_modules() {
    cmp -s package-lock.json node_modules/installed && return
    npm ci --no-audit --no-fund --ignore-scripts --loglevel=error
    cp package-lock.json node_modules/installed
}
