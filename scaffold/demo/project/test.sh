#!/bin/sh
failures=0

expect() {
    if [ "$1" = "$2" ]; then
        echo "ok    $2"
    else
        echo "FAIL  expected '$2', got '$1'"
        failures=$((failures + 1))
    fi
}

for file in lib/*.sh tests/*.sh; do
    # shellcheck source=/dev/null
    . "./$file"
done
[ "$failures" -eq 0 ]
