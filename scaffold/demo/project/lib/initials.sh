# shellcheck shell=sh
# Gives the first letter of each part of a name, in capitals.
initials() {
    for part in $(echo "$1" | tr '-' ' '); do
        printf '%.1s' "$part"
    done | tr '[:lower:]' '[:upper:]'
}
