#!/bin/bash
# It takes a while, so that new outputs come in during its run.
. "$RUNNER_HOME/scripts/common.sh"

read -rd '' given < "$RUNNER_CONTEXT"
pause 0.3
echo "$given"
