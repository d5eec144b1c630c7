#!/bin/sh
# An agent CLI with no model behind it. It is installed as `acme`, the example of the released
# docs, and as `claude`. A card's tag says what it does.
set -eu
name=$(basename "$0")
case ${1:-} in
auth | --version) exec echo 1.0.0 ;;
esac
prompt=$(cat)

say() {
    if [ "$name" = claude ]; then
        echo "{\"type\": \"assistant\", \"message\": {\"content\": [{\"text\": \"$1\"}]}}"
    else
        echo "{\"type\": \"say\", \"text\": \"$1\"}"
    fi
}

end() {
    if [ "$name" = claude ]; then
        echo "{\"type\": \"result\", \"session_id\": \"s-$$\", \"total_cost_usd\": 0.01}"
    else
        echo '{"type": "end", "usd": 0.02, "tokens": {"in": 900, "out": 150}}'
    fi
    exit 0
}

succeed() {
    relay outcome succeeded --detail "Did $node."
    end
}

ask() {
    relay needs-input "$RELAY_REF" "Which way, in $node?"
    end
}

mentions() {
    case $prompt in
    *"$1"*) return 0 ;;
    *) return 1 ;;
    esac
}

# Stays at work, with a file that is not committed, until the test deletes the hold.
hold() {
    [ -e "$HOLDS/$RELAY_REF.agent" ] || return 0
    echo "Written before the upgrade." >"$RELAY_REF.loose"
    say "Holding."
    while [ -e "$HOLDS/$RELAY_REF.agent" ]; do sleep 0.2; done
}

write_code() {
    hold
    # People's notes begin with this word, so the commit shows which ones reached the agent.
    printf '%s\n' "$prompt" | grep -o 'Note: [a-z ]*' >>"$RELAY_REF.txt" || true
    echo "Work of $node." >>"$RELAY_REF.txt"
    rm -f "$RELAY_REF.bug"
    if [ "$tag" = echoes ]; then printf '%s\n' "$prompt" >"$RELAY_REF.prompt"; fi
    if [ "$tag" = breaks ]; then touch "$RELAY_REF.bug"; fi
    git add --all
    git commit --quiet --message "Work of $node"
    if [ "$tag" = leaves ]; then echo "Never committed." >"$RELAY_REF.left"; fi
    if [ "$tag" = stashes ]; then
        echo "Put aside." >>README.md
        git stash --quiet
    fi
}

echo "{\"type\": \"start\", \"session\": \"s-$$\", \"session_id\": \"s-$$\"}"
if mentions "# Their message"; then
    if mentions "Take your time"; then sleep 600; fi
    say "Because the card asks for it."
    end
fi

tag=$(relay card "$RELAY_REF" --field tag)
node=$(relay card "$RELAY_REF" --field current_node)
say "At work on $node."
case $tag in
asks) mentions "Note: answered" || ask ;;
reviewer-asks) if [ "$name" = claude ]; then mentions "Note: answered" || ask; fi ;;
waits) mentions "Note: go on" || sleep 600 ;;
refused)
    echo '{"status": 401, "error": "The key has expired."}'
    exit 1
    ;;
esac

case $node in
spec)
    relay spec "$RELAY_REF" "It is to work."
    relay criteria "$RELAY_REF" "- It works."
    ;;
plan)
    relay plan "$RELAY_REF" "Write one file."
    relay tasks add "$RELAY_REF" --task "Write it" "In one file."
    ;;
implement | fix) write_code ;;
mend)
    # The released docs' examples for a checked attempt, and of this CLI's events.
    test "$RELAY_ATTEMPT" -le "$RELAY_MAX_ATTEMPTS"
    relay result "$RELAY_REF" "@$RELAY_ATTEMPT_FILE"
    sh examples/checked-attempts-3.sh
    if [ "$RELAY_ATTEMPT" = 1 ]; then tag=breaks; fi
    write_code
    cat examples/harnesses-1.json
    exit 0
    ;;
esac
succeed
