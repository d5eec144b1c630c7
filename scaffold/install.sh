#!/bin/sh
# Installs this board's own copy of Relay in ~/.local/bin. It changes nothing else.
set -eu

board='' target='' sha256='' build=''

fail() {
    printf '%s\n' "$@" >&2
    exit 1
}

sha256_of() {
    if command -v sha256sum >/dev/null; then
        sha256sum <"$1"
    else
        shasum -a 256 <"$1"
    fi
}

# All in a function, so that a download which is cut short runs nothing.
install_relay() {
    machine=$(uname -m | sed 's/^arm64$/aarch64/')
    system=$(uname -s | tr '[:upper:]' '[:lower:]')
    case $target in
    "$machine"-*"$system"*) ;;
    *)
        fail "The board's binary is for $target, and this is $machine $system. Build it instead:" \
            "  $build"
        ;;
    esac

    folder=$HOME/.local/bin
    mkdir -p "$folder"
    fresh=$(mktemp "$folder/.relay.XXXXXX")
    trap 'rm -f "$fresh"' EXIT
    if ! curl -fsS "$board/api/scaffold/relay" -o "$fresh"; then
        hint="If that is not the board's address, start the board with --public-url."
        fail "Could not fetch Relay from $board. $hint"
    fi

    sum=$(sha256_of "$fresh")
    if [ "${sum%% *}" != "$sha256" ]; then
        hint="Nothing was installed. Run this again."
        fail "The download is not the board's binary: its SHA-256 differs. $hint"
    fi
    chmod 755 "$fresh"
    version=$("$fresh" --version </dev/null) ||
        fail "The board's binary does not start here. Build it instead:" "  $build"
    mv -f "$fresh" "$folder/relay"

    echo "Installed $version as $folder/relay."
    echo
    echo "Next:"
    if [ "$(command -v relay || true)" != "$folder/relay" ]; then
        echo "  export PATH=\"$folder:\$PATH\"    # and put that in your shell's profile"
    fi
    case $board in
    https://* | http://127.* | http://localhost*) allow= ;;
    *) allow=' --allow-http' ;;
    esac
    echo "  relay login $board$allow    # it asks for your key"
    echo "  relay doctor    # in your clone of the repository"
    echo "  relay start    # there, if this machine is to run jobs"
}

install_relay
