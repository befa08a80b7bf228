#!/bin/sh
# Usage: remember.sh COMMAND [ARGUMENT...]
#
# Gives a memory to a command that has none. A2A_STATE_DIR belongs to one caller's conversation, whose turns run one
# at a time, so the transcript and a working folder are kept there with no lock.
set -eu

cd "$A2A_STATE_DIR"
mkdir -p work
touch transcript
{ cat transcript; printf 'User: %s\n\n' "$(cat)"; } > prompt

# A pipe would hide the command's failure, so success leaves a mark.
rm -f succeeded
(cd work && "$@" < ../prompt && touch ../succeeded) | tee answer
test -e succeeded

# A turn that fails or is cancelled is not remembered.
printf 'Assistant: %s\n\n' "$(cat answer)" >> prompt
mv prompt transcript
