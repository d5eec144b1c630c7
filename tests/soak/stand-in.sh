#!/bin/sh
# The soak's agent, test command and git hooks. Each keeps its own record, apart from Relay's.
set -eu
role=$1
node=$(basename "$(dirname "$RELAY_NODE_OUTCOME")")

record() {
    echo "$(date -u +%T.%3N) $1 $RELAY_REF $node $SOAK_RUNNER $$ ${2:--}" >> "$SOAK_FOLDER/records"
}

# Waits while a fault asks for it, so that the node is still at work and only Relay can stop it.
hold() {
    sleep "0.$(($$ % 3))"
    flag=$SOAK_FOLDER/hold/$SOAK_RUNNER
    while [ -e "$flag.process" ] || [ -e "$flag.link" ]; do sleep 0.1; done
}

prompt_says() {
    case $prompt in
        *"$1"*) return 0 ;;
        *) return 1 ;;
    esac
}

agent() {
    prompt=$(cat)
    if prompt_says "Leaves a process."; then setsid sleep 3600 > /dev/null 2>&1 & fi
    if prompt_says "Ignores SIGTERM."; then trap '' TERM; fi
    if [ -d "$(git rev-parse --git-path rebase-merge)" ]; then git rebase --abort; fi
    if prompt_says "The card conflicts with"; then
        git reset --quiet --hard
        relay git-fetch
        git rebase --quiet --strategy-option ours "$RELAY_BASE"
    fi

    file=$RELAY_REF.txt
    if [ ! -e "$file" ] && prompt_says "Has a bug."; then echo BUG > "$file"; fi
    # No two attempts make the same change, so the checker can tell which one landed.
    echo "$node by process $$ at $(date +%s.%N)" >> "$file"
    if [ "$node" = fix ]; then sed -i /BUG/d "$file"; fi
    shared=$(echo "$prompt" | sed -n 's/^Shares \(.*\)\.$/\1/p')
    if [ -n "$shared" ] && ! grep -qsx "$RELAY_REF" "$shared"; then
        echo "$RELAY_REF" >> "$shared"
    fi
    hold
    git add --all
    git commit --quiet --message "Work of $node"
    relay outcome succeeded --detail "Did $node."
}

tests() {
    change=$SOAK_FOLDER/changes/$(git rev-parse HEAD)
    git diff --unified=0 "$RELAY_BASE...HEAD" > "$change.$$"
    mv "$change.$$" "$change"
    hold
    if [ -n "$(git status --porcelain)" ] || grep -rl --include='*.txt' BUG .; then
        record end
        exit 1
    fi
    record passed "$(git rev-parse 'HEAD^{tree}')"
}

# Children inherit the lock, so the kernel holds it until the last of them is gone.
exec 9>> "$SOAK_FOLDER/locks/$RELAY_REF"
held=75
status=0
flock --nonblock --conflict-exit-code $held 9 || status=$?
case $status in
    0) ;;
    "$held") record overlap ;;
    *) exit 1 ;;
esac
record start
case $role in
    agent) agent ;;
    tests) tests ;;
    *) hold ;;
esac
record end
