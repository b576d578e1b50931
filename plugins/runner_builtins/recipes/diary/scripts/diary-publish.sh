#!/bin/sh
# Replace the copy with your own way of publishing, and change the job's "expect" to match.
set -eu
day=${RUNNER_SLOT%%T*}
mkdir -p "$RUNNER_STATE_DIR/diary/published"
cp "$RUNNER_STATE_DIR/diary/$day.reviewed.md" "$RUNNER_STATE_DIR/diary/published/$day.md"
echo "Published the diary entry for $day."
