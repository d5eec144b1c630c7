# shellcheck shell=bash
# The functions that tour.txt uses beside the released docs' own commands.

# Usage: wait_until COMMAND...
wait_until() {
    until "$@" >/dev/null; do sleep 0.2; done
}

# Usage: has_verdict REF VERDICT
has_verdict() {
    [ "$(relay why "$1" --field verdict)" = "$2" ]
}

# Usage: reaches REF VERDICT
reaches() {
    wait_until has_verdict "$1" "$2"
}

# Usage: has_logged REF TEXT
has_logged() {
    [[ $(relay logs "$1") == *"$2"* ]]
}

# Starts a card with a tag, which tells the stand-in agent what to do, and prints its ref.
start_card() {
    relay create "A card that $1" --tag "$1" --stage "Next up" --field ref
}

# Fails unless standard input has each word in one of the lists from the docs' tables.
has_all() {
    local text word
    text=$(cat)
    while read -r word; do
        [[ $text == *"$word"* ]] || { echo "There is no $word." >&2 && return 1; }
    done <"$EXAMPLES/$1.list"
}

# Fails unless the JSON on standard input has every field of an example.
has_fields_of() {
    jq --exit-status --slurpfile example "$EXAMPLES/$1" '
        def fields: [paths | map(strings)];
        ($example[0] | fields) - fields | if . == [] then true else error("It lacks \(.)") end'
}

# Usage: api PATH [CURL_OPTION...]
api() {
    curl --silent --fail-with-body -H "Authorization: Bearer $RELAY_API_KEY" "${@:2}" "$RELAY_URL$1"
}

# Sends a message of the release's runner contract, for the job in $JOB_ID.
send_message() {
    local message
    message=$(sed "s/9b74c9897bac770ffc029102/${JOB_ID:-}/g; s/example-lease-token/${TOKEN:-}/g
        s/3\{64\}/${BUNDLE:-}/; s/wait=15/wait=0/; s/RLY-1/${card:-}/g" "$EXAMPLES/contract.json" | jq ".$1")
    api "$(jq --raw-output .path <<<"$message")" --json "$(jq .request <<<"$message")"
}

# Makes Code a flow of the nodes on standard input, one after another.
push_chain() {
    jq --slurp '{key: "code", trigger: {stage: "Code"}, nodes: ., edges: (
        [{from: "start", to: .[0].key}] +
        [range(length) as $i | {from: .[$i].key, on: "succeeded", to: (.[$i + 1].key // "done")}]
    )}' | relay flow-push code -
}

# Usage: node KEY TYPE LINE
node() {
    jq --null-input --arg key "$1" --arg type "$2" --arg run "$3" '{$key, $type, $run}'
}

# Usage: mcp METHOD PARAMETERS
mcp() {
    printf '%s\n' '{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-06-18"}}' \
        "{\"jsonrpc\": \"2.0\", \"id\": 2, \"method\": \"$1\", \"params\": $2}" |
        relay mcp | tail -n 1 | jq --exit-status '.result | select(.isError != true)'
}

# Stands in for GitHub's command line, which the docs pipe into `relay import`.
gh() {
    echo '[{"title": "An issue", "body": "Its text.", "labels": [{"name": "bug"}],
        "url": "https://github.example/shop/shop/issues/9"}]'
}
