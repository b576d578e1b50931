#!/bin/bash
# The witness file is outside the home. Each line is one append, so its order is that of events.
note() { echo "$1 $RUNNER_JOB $RUNNER_SLOT $$ ${2:--}" >> "$WITNESS"; }

[ "$STUBBORN" ] && trap '' TERM
note start "$(< "$RUNNER_CHECKPOINT")"
for _ in $(seq "$BEATS"); do sleep 0.05; note beat; done
echo "$RUNNER_SLOT" > "$RUNNER_CHECKPOINT" || exit 1
for line in $(seq "$LINES"); do
    printf '<%s %s %s> %*s.\n' "$RUNNER_JOB" "$RUNNER_SLOT" "$line" "$PADDING" ''
done
note end
