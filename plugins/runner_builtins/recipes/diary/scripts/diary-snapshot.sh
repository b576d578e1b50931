#!/bin/sh
# The review reads a copy of the draft, so that a clearance belongs to exactly one text.
set -eu
day="$RUNNER_STATE_DIR/diary/${RUNNER_SLOT%%T*}"
cp "$day.draft.md" "$day.reviewed.md"
cat "$day.reviewed.md"
