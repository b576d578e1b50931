#!/bin/bash
# Exits 0, but about half of its runs fail one of the job's checks.
. "$RUNNER_HOME/scripts/common.sh"

flaws=(matches lacks stale short command none none none none)
flaw=${flaws[RANDOM % ${#flaws[@]}]}
note start "$flaw"
pause 0.05

shift=$(readlink "$CHAOS_CLOCK")
written=$((EPOCHSECONDS + ${shift%.*} + 1))
[ "$flaw" = stale ] && written=1000000000
[ "$flaw" = short ] && content=. || content="long enough"
echo "$content" > "$RUNNER_STATE_DIR/result" && touch -d "@$written" "$RUNNER_STATE_DIR/result"

case $flaw in
    matches) echo "nothing, fine" ;;
    lacks) echo "output-$RUNNER_RUN_ID ERROR fine" ;;
    command) echo "output-$RUNNER_RUN_ID" ;;
    *) echo "output-$RUNNER_RUN_ID fine" ;;
esac
note end "$flaw"
