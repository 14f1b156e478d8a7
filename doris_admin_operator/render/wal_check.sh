#!/bin/bash
# Keeps a backend that is to be replaced from starting again, if its write-ahead log is empty. Otherwise, and whenever
# that cannot be told, it starts and replays the log.
pods=$1
shift # The rest are the log's directories.

[[ ,$pods, == *",$POD_NAME,"* ]] || exit 0
logs=()
# A backend makes tmp as it first starts, and replays nothing from there.
for each in "$@"; do [[ -d $each/tmp ]] && logs+=("$each"); done
((${#logs[@]})) || exit 0
loads=$(timeout 5 find "${logs[@]}" -mindepth 3 -type f -print -quit) && [[ -z $loads ]] || exit 0

echo "$POD_NAME has no unflushed loads, and waits for the operator to replace its volumes"
trap 'exit 143' TERM
while true; do sleep 1; done
