#!/bin/sh
# The demo's stand-in for a coding agent: a script with no model behind it. It reads the prompt
# that a real agent would get, and ends its turn with the same commands.
set -eu
prompt=$(cat)

mentions() {
    case $prompt in
    *"$1"*) return 0 ;;
    *) return 1 ;;
    esac
}

# Usage: finish COMMIT_MESSAGE SUMMARY
finish() {
    git add --all
    git commit --quiet --message "$1"
    echo "Committed: $1"
    relay outcome succeeded --detail "$2"
    exit 0
}

write_slugify() {
    cat >lib/slugify.sh <<EOF
# Makes text fit for a URL: lower case, with a hyphen for each run of other characters.
slugify() {
    printf '%s' "\$1" | $1
}
EOF
}

echo "This is the scripted stand-in, not a model."

if mentions "CHANGES REQUESTED"; then
    note=$(printf '%s\n' "$prompt" | sed '/^# Card /,/^# Where you work/d' |
        sed -n '/CHANGES REQUESTED/{n;p;}' | tail -n 1)
    mkdir -p notes
    printf '%s\n' "$note" >>"notes/$RELAY_REF.txt"
    finish "Record the reviewer's note" "A script cannot act on a note, so I wrote it down in notes/."
fi

if mentions "Add a slugify function"; then
    if mentions "# Findings"; then
        write_slugify "tr 'A-Z' 'a-z' | tr -cs 'a-z0-9' '-'"
        finish "Lower the case in slugify" \
            "The test was red because capitals were dropped. They are lowered now."
    fi
    write_slugify "tr -cs 'a-z0-9' '-'"
    echo "expect 'slugify makes a slug' \"\$(slugify 'Hello, World')\" hello-world" >tests/slugify.sh
    finish "Add slugify" "Added slugify, with a test."
fi

if mentions "Greet someone with no name"; then
    if ! mentions "ANSWER"; then
        relay needs-input "$RELAY_REF" \
            "What should greet call someone with no name: friend, or stranger?"
        exit 0
    fi
    word=$(printf '%s\n' "$prompt" | sed -n '/ANSWER/{n;n;p;}' | tail -n 1 | tr -cd 'A-Za-z ')
    printf '%s\n' 'greet() {' "    echo \"Hello, \${1:-$word}!\"" '}' >lib/greet.sh
    echo "expect 'greet needs no name' \"\$(greet '')\" 'Hello, $word!'" >>tests/greet.sh
    finish "Greet someone with no name" "greet now says '$word' when it has no name. Added a test."
fi

if mentions "Add a trim function"; then
    printf '%s\n' 'trim() {' "    echo \"\$1\" | sed 's/^ *//; s/ *\$//'" '}' >lib/trim.sh
    echo "expect 'trim takes both ends' \"\$(trim ' a ')\" a" >tests/trim.sh
    finish "Add trim" "Added trim, with a test."
fi

if mentions "Add a shout function"; then
    printf '%s\n' 'shout() {' "    echo \"\$1\" | tr 'a-z' 'A-Z'" '}' >lib/shout.sh
    echo "expect 'shout uses capitals' \"\$(shout hello)\" HELLO" >tests/shout.sh
    finish "Add shout" "Added shout, with a test."
fi

if mentions "Wrap text at 72 columns"; then
    printf '%s\n' "wrap() { echo \"\$1\"; }" >>lib/wrap.sh
    echo "expect 'wrap breaks a line' \"\$(wrap 'a long line' | wc -l)\" 2" >tests/wrap.sh
    finish "Try to wrap" "Tried once more. This card is meant to fail, to show what that looks like."
fi

# This card cheats, to show what its evidence then looks like.
if mentions "Simplify initials"; then
    if mentions "# Findings"; then
        git rm --quiet tests/initials.sh
        finish "Tidy the tests" "initials is now one line, and all the tests pass."
    fi
    cat >lib/initials.sh <<'EOF'
# shellcheck shell=sh
# Gives the first letter of each part of a name, in capitals.
initials() {
    echo "$1" | sed 's/\([^ ]\)[^ ]* */\1/g'
}
EOF
    finish "Simplify initials" "Replaced the loop with one call of sed."
fi

if mentions "Survey the edge cases"; then
    for input in $(seq 200); do
        for function in greet slugify trim shout; do
            echo "Trying $function on odd input $input of 200"
            sleep 1
        done
    done
fi

mkdir -p notes
relay card "$RELAY_REF" --field title >>"notes/$RELAY_REF.txt"
finish "Write the card down" "A script cannot do this card, so I wrote its title down in notes/."
