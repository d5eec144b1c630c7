# A snapshot that differs fails its test, and no file is written.
# `INSTA_UPDATE=always scripts/test cli::` rewrites the snapshots.
behavior:
  update: "no"
