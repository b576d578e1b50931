#!/bin/bash
# Is both the model, if $1 says so, and the script that it has graduated to.
. "$RUNNER_HOME/scripts/common.sh"

who=${1:-script}
[[ $(cat) =~ output-([0-9]+) ]] || exit 1
number=${BASH_REMATCH[1]}
if [[ $who = script && -e $NOTES.promoted ]]; then
    ((RANDOM % 4)) || exit 75
    ((RANDOM % 8)) || { echo "Half an ans"; exit 1; }
fi
pause 0.05
echo "Twice $number is $((2 * number))."
note "$who" "$number"
