#!/bin/bash
. "$RUNNER_HOME/scripts/common.sh"

# The witness file is outside the home. Each line is one append, so its order is that of events.
witness() { echo "$1 $RUNNER_JOB $RUNNER_SLOT $$ $PPID $EPOCHREALTIME ${2:--}" >> "$WITNESS"; }

[ "$STUBBORN" ] && trap '' TERM
read -r checkpoint < "$RUNNER_CHECKPOINT"
witness start "$checkpoint"
for ((beat = 0; beat < BEATS; beat++)); do
    [ -e "$WITNESS.hurry" ] && break
    pause 0.05
    witness beat
done
echo "$RUNNER_SLOT" > "$RUNNER_CHECKPOINT" || exit 1
for ((line = 1; line <= LINES; line++)); do
    printf '<%s %s %s> %*s.\n' "$RUNNER_JOB" "$RUNNER_SLOT" "$line" "$PADDING" ''
done
witness end
