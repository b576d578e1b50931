#!/bin/sh
# Replace the count with your own work. If that fails, the file stays in the inbox.
set -eu
if [ -z "${RUNNER_EVENT_PATH-}" ]; then
    mkdir -p "$RUNNER_STATE_DIR/inbox"
    echo "Put a CSV file in $RUNNER_STATE_DIR/inbox. Two ticks later, this job runs for it." >&2
    exit 0
fi
file=$RUNNER_EVENT_PATH
rows=$(awk 'END { print (NR ? NR - 1 : 0) }' < "$file")

# The run's number keeps a later file of the same name from replacing this one.
mkdir -p "$RUNNER_STATE_DIR/done"
mv -- "$file" "$RUNNER_STATE_DIR/done/$RUNNER_RUN_ID-${file##*/}"
printf '%s has %s rows.\n' "${file##*/}" "$rows"
