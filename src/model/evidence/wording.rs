//! Evidence in words, as the pages, the command line and notifications all give it.
