#!/usr/bin/env bash
# Train and score every row of the paper's table, or the rows that are named, and print the table.
exec "$(dirname "$0")/../table/run.sh" iwslt14 "$@"
