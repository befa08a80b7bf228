#!/bin/sh
# Usage: run.sh [INCIDENT]
#
# Starts three deployments in a temporary folder, pairs them, and reports an incident to the first.
# For a real model, set MODEL_URL (an OpenAI-compatible server), MODEL and, if it needs one, MODEL_KEY.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
started=
trap 'kill $started 2> /dev/null || true; wait; rm -rf "$work"' EXIT
trap 'exit 130' HUP INT TERM
unset OACP_CONFIG OACP_DB_PATH OACP_PANEL_TOKEN OACP_PUBLIC_URL
export MODEL_KEY="${MODEL_KEY:-}"

url() { sed -n 's/.*listening on //p' "$work/$1.log" | head -n 1; }

# start NAME COMMAND...: runs a server, and waits until it has a port.
start() {
    name=$1 && shift
    : > "$work/$name.log"
    "$@" >> "$work/$name.log" 2>&1 &
    started="$started $!"
    until [ -n "$(url "$name")" ]; do
        kill -0 $! 2> /dev/null || { cat "$work/$name.log" >&2; exit 1; }
        sleep 0.1
    done
}

# at NAME ARGUMENT...: runs oacp as that deployment's operator.
at() (
    cd "$work/$1"
    OACP_URL=$(url "$1")
    export XDG_STATE_HOME="$PWD/state" OACP_URL
    shift
    exec oacp "$@"
)

# connect FROM TO AGENT: TO makes a code that opens one agent, and FROM trades it for a token of its own.
connect() {
    code=$(at "$2" pair --name "$1" --agent "$3" 2> /dev/null)
    at "$1" peer add "$2" "$(url "$2")" --code "$code" --tag team
}

[ -n "${MODEL_URL:-}" ] || start model python3 "$here/model.py"
for team in oncall payments search; do
    cp -R "$here/$team" "$work"
    cat >> "$work/$team/oacp.toml" << END

[providers.models.openai.shared]
uri = "${MODEL_URL:-$(url model)}"
model = "${MODEL:-scripted}"
api_key = "\${MODEL_KEY}"
END
    start $team env XDG_STATE_HOME="$work/$team/state" \
        oacp serve --port 0 --config "$work/$team/oacp.toml" --db "$work/$team/oacp.db"
done
connect oncall payments triage
connect oncall search triage
connect payments search rollback

at oncall send commander "${1:-Checkout is timing out.}" > "$work/answer" &
sending=$!
while kill -0 $sending 2> /dev/null; do
    request=$(at payments approval list 2> /dev/null | head -n 2)
    if [ -n "$request" ]; then
        printf '\nA send waits for the operator of payments:\n%s\nApprove it? [y/N] ' "$request"
        read -r reply || reply=
        case $reply in y* | Y*) verdict=approve ;; *) verdict=deny ;; esac
        at payments approval $verdict "${request%% *}"
    fi
    sleep 0.2
done
wait $sending

printf '\n%s\n\n' "$(cat "$work/answer")"
at oncall task list -o json | python3 "$here/tree.py"
printf '\nThe panel at %s shows this tree; its token is %s\nPress Enter to stop. ' \
    "$(url oncall)" "$(at oncall token show)"
read -r reply || echo
