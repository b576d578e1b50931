#!/bin/bash
# Prints a word that no other run prints. With an event, it notes which one it was given.
. "$RUNNER_HOME/scripts/common.sh"

[ "$RUNNER_EVENT" ] && read -r event < "$RUNNER_EVENT"
[[ $event =~ event-[0-9]+ ]]
note start "${BASH_REMATCH[0]}"
pause 0.1
echo "output-$RUNNER_RUN_ID"
note end
