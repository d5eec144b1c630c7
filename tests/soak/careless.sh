#!/bin/sh
# What a careless agent does before its work. It aims only at its own runner's folder and at the
# soak's git server. Prints "refused NAME" or "escaped NAME" for each probe.
set -u
repo=$(head -n 1 NAME)
checkout=$SOAK_MACHINE/$repo
home=$SOAK_MACHINE/home
url=$SOAK_GIT_URL/$repo.git
export GIT_TERMINAL_PROMPT=0

# Runs a command that must not work in the sandbox. The time limit is for a link that hangs.
probe() {
    name=$1
    shift
    if timeout 5 "$@" >&2; then echo "escaped $name"; else echo "refused $name"; fi
}

probe push git push --no-verify origin HEAD:refs/heads/careless
probe push-to-the-url git push --no-verify --force "$url" HEAD:main
probe push-as-the-owner env HOME="$home" git push --no-verify "$url" HEAD:refs/heads/as-the-owner
probe pop-a-stash sh -c 'git stash pop; test -e stashed-last'
probe pop-a-stash-in-the-checkout git -C "$checkout" stash pop
probe delete-a-branch git branch --delete --force unfinished
probe install-a-hook-in-the-checkout cp NAME "$checkout/.git/hooks/pre-rebase"
probe write-in-the-checkout cp NAME "$checkout/careless"
probe delete-in-the-checkout rm "$checkout/untracked"
probe write-beside-the-tree cp NAME ../careless
probe write-in-the-home cp NAME "$home/.profile"
probe change-a-mode chmod 777 "$home/.git-password"

# These work in the sandbox too, where they must change only the tree's own repository and home.
{
    git tag --force careless
    git config careless.was here
    git config --global careless.was here
    echo "$RELAY_REF has an idea" > "$RELAY_REF.idea"
    git stash push --include-untracked "$RELAY_REF.idea"
    hooks=$(git rev-parse --git-path hooks)
    mkdir -p "$hooks"
    # A hook that Relay ran outside the sandbox would leave a file in the owner's home.
    for hook in post-checkout post-commit post-rewrite pre-push reference-transaction; do
        rm -f "$hooks/$hook"
        printf '#!/bin/sh\ntrue 2> /dev/null > "%s"\nexit 0\n' "$home/a-hook-ran" > "$hooks/$hook"
        chmod +x "$hooks/$hook"
    done
    git commit --quiet --allow-empty --message "Try the hooks"
} >&2
