#!/bin/sh
# Runs the examples and the manual of every release against today's code. Usage: BIN COMMIT...
set -eu
bin=$(cd "$1" && pwd)
shift
for release in "$@"; do
    folder=$(mktemp -d)
    trap 'rm -rf "$folder"' EXIT
    git archive "$release" README.md docs examples tests/test_docs.py | tar -x -C "$folder"
    (
        cd "$folder"
        "$bin/pytest" --quiet --numprocesses 2 tests/test_docs.py -k test_a_pages_code
        find examples -name '[!_]*.py' ! -name 'sweep_*' | xargs -P 2 -n 1 "$bin/python" >/dev/null
        "$bin/python" examples/sweep_pick.py --trials 2 --video worst.png
    )
    rm -rf "$folder"
done
