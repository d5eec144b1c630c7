# shellcheck shell=sh
expect "greet uses the name" "$(greet Ada)" "Hello, Ada!"
