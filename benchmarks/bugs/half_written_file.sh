#!/bin/sh
# File race between processes: a file exists before it has its content. The twin: `mended`.
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT

if [ "$1" = mended ]; then
    (echo 8080 >"$folder/new" && mv "$folder/new" "$folder/port") &
else
    echo 8080 >"$folder/port" &
fi

until ls "$folder/port" >/dev/null 2>&1; do :; done
port=$(cat "$folder/port")
wait
[ "$port" = 8080 ]
