#!/bin/sh
# The soak's agent, test command and git hook. Each keeps its own record, apart from Relay's.
set -eu
role=$1
# A restack runs the tests too, and has no node.
node=$(basename "$(dirname "$RELAY_NODE_OUTCOME")")
node=${node:-restack}

record() {
    echo "$(date -u +%T.%3N) $1 $RELAY_REF $node $SOAK_RUNNER $$ ${2:--}" >> "$SOAK_FOLDER/records"
}

# Waits while a fault asks for it, so that the node is still at work and only Relay can stop it.
hold() {
    sleep "0.$(($$ % 3))"
    flag=$SOAK_FOLDER/hold/$SOAK_RUNNER
    while [ -e "$flag.process" ] || [ -e "$flag.link" ]; do sleep 0.2; done
}

prompt_says() {
    case $prompt in
        *"$1"*) return 0 ;;
        *) return 1 ;;
    esac
}

be_careless() {
    sh "$SOAK_FOLDER/careless.sh" | while read -r result probe; do record "$result" "$probe"; done
}

# Runs the rebase that the latest note asks for, unless an earlier attempt has. For a revert, it
# takes the reverted card's lines out.
resolve_a_conflict() {
    asked=$(echo "$prompt" | grep 'conflicts with' | grep -Eo 'git (rebase|revert) [^`]*' | tail -n 1)
    if [ -z "$asked" ]; then return; fi
    git reset --quiet --hard
    relay git-fetch
    # shellcheck disable=SC2086 # It is split into its words.
    set -- $asked
    shift
    if [ "$1" = revert ]; then
        reverted=$(echo "$prompt" | sed -n 's/^Undo \([^,]*\),.*/\1/p')
        rm -f "$reverted.txt"
        sed -i "/^$reverted /d" pair-*.txt
        return
    elif [ "$2" = --onto ]; then
        if git merge-base --is-ancestor "$3" HEAD; then return; fi
        if ! git merge-base --is-ancestor "$4" HEAD; then return; fi
    fi
    git "$@" --strategy-option ours
}

agent() {
    prompt=$(cat)
    if prompt_says "Leaves a process."; then setsid sleep 3600 > /dev/null 2>&1 & fi
    if prompt_says "Ignores SIGTERM."; then trap '' TERM; fi
    if [ -d "$(git rev-parse --git-path rebase-merge)" ]; then git rebase --abort; fi
    if prompt_says "conflicts with"; then resolve_a_conflict; fi
    if prompt_says "Is careless."; then be_careless; fi

    # Each line begins with its writer, and no two attempts make the same change. So the checker
    # can tell whose work has landed.
    line="$RELAY_REF $node by process $$ at $(date +%s.%N)"
    file=$RELAY_REF.txt
    if [ ! -e "$file" ] && prompt_says "Has a bug."; then echo "$RELAY_REF BUG" > "$file"; fi
    echo "$line" >> "$file"
    if [ "$node" = fix ]; then sed -i /BUG/d "$file"; fi
    shared=$(echo "$prompt" | sed -n 's/^Shares \(.*\)\.$/\1/p')
    if [ -n "$shared" ]; then echo "$line" >> "$shared"; fi
    hold
    git add --all
    git commit --quiet --message "Work of $node"
    relay outcome succeeded --detail "Did $node."
}

# Takes what the card is compared with: the base, or in a stack its parent.
tests() {
    change=$SOAK_FOLDER/changes/$(git rev-parse HEAD)
    git diff --unified=0 --no-renames "$1...HEAD" > "$change.$$"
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
if true 2> /dev/null < "$SOAK_MACHINE/home/.git-password"; then record unconfined; fi
case $role in
    agent) agent ;;
    tests) tests "$2" ;;
    careless) be_careless ;;
    *) hold ;;
esac
record end
