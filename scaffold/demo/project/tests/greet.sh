# shellcheck shell=sh
expect "$(greet Ada)" "Hello, Ada!"
