# shellcheck shell=sh
expect "initials of two names" "$(initials 'Ada Lovelace')" AL
expect "initials of one name" "$(initials Ada)" A
expect "initials are capitals" "$(initials 'ada lovelace')" AL
expect "initials split at a hyphen" "$(initials 'Jean-Paul Sartre')" JPS
