#!/bin/sh
# Usage: weekly-cleanup.sh DAYS FOLDER...   Silent when there is nothing to delete.
set -eu
days=$1
shift
for folder in "$@"; do
    [ -d "$folder" ] || continue
    deleted=$(find "$folder" -xdev -type f -mtime +"$days" -delete -exec printf . \;)
    [ -z "$deleted" ] || echo "Deleted ${#deleted} files older than $days days from $folder."
done
