#!/bin/sh
# Usage: unchanged-by.sh COMMAND...
# Runs the command, and fails if it changed a file that git does not ignore.
set -eu

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# An index of its own records the working tree and leaves the real one alone.
snapshot() {
	GIT_INDEX_FILE=$scratch/index git add --all
	GIT_INDEX_FILE=$scratch/index git write-tree
}

before=$(snapshot)
"$@"
after=$(snapshot)

if [ "$before" != "$after" ]; then
	echo "These files were stale. They have been rewritten; commit them:" >&2
	git diff --stat "$before" "$after" >&2
	exit 1
fi
