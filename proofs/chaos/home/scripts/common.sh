# `sleep` would start a process each time.
exec {never}<> <(:)
pause() { read -rt "$1" -u "$never" || true; }

# The notes are outside the home, and the time is that of the real clock.
note() { echo "$1 $RUNNER_JOB $RUNNER_RUN_ID $EPOCHREALTIME ${2:--}" >> "$NOTES"; }
