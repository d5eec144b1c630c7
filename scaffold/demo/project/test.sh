#!/bin/sh
# Runs each file in tests/, and reports in TAP.
count=0
failures=0

# Usage: expect NAME ACTUAL EXPECTED
expect() {
    count=$((count + 1))
    if [ "$2" = "$3" ]; then
        echo "ok $count - $1"
    else
        echo "not ok $count - $1"
        echo "# expected '$3', got '$2'"
        failures=$((failures + 1))
    fi
}

for file in lib/*.sh tests/*.sh; do
    # shellcheck source=/dev/null
    . "./$file"
done
echo "1..$count"
[ "$failures" -eq 0 ]
