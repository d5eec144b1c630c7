#!/bin/sh
# Makes a tree ready, each time that a card takes one. It runs in that tree, in place of the
# board's setup_command. $RELAY_CACHE_DIR lasts from one card to the next.
set -eu

sh -c "$RELAY_SETUP_COMMAND"

# Add what else a tree needs, such as a database of its own. This runs again after a rebase.
#   dropdb --if-exists "test_$RELAY_SLOT" && createdb "test_$RELAY_SLOT"
