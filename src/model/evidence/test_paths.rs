//! The setting `test_paths`, which corrects which files count as tests.

use glob::MatchOptions;

/// The patterns of the setting, in their order.
#[derive(Default)]
pub struct TestPaths {
    patterns: Vec<PathPattern>,
}

/// One pattern. As in `.gitignore`, one that matches a folder matches all that is in it.
struct PathPattern {
    glob: glob::Pattern,
    /// It has no `!` in front.
    is_test: bool,
    /// It is matched from the top of the repository, and not against each name in a path.
    is_anchored: bool,
}

impl TestPaths {
    /// Reads patterns that are split by white space or commas, or says which one is not valid.
    pub fn parse(setting: &str) -> Result<TestPaths, String> {
        let mut patterns = Vec::new();
        for word in setting.split(|c: char| c == ',' || c.is_whitespace()) {
            if word.is_empty() {
                continue;
            }
            patterns.push(PathPattern::parse(word).map_err(|reason| {
                format!(
                    "test_paths cannot hold {word:?}: {reason}. \
                     It takes patterns such as \"checks/ *.check.js !src/test/\"."
                )
            })?);
        }
        Ok(TestPaths { patterns })
    }

    /// Whether the last pattern that matches calls this a test. It is `None` if none matches.
    pub fn is_test(&self, path: &str) -> Option<bool> {
        let last = self.patterns.iter().rfind(|pattern| pattern.matches(path))?;
        Some(last.is_test)
    }
}

impl PathPattern {
    fn parse(word: &str) -> Result<PathPattern, &'static str> {
        let pattern = word.strip_prefix('!').unwrap_or(word).trim_end_matches('/');
        let is_anchored = pattern.contains('/');
        let pattern = pattern.trim_start_matches("./").trim_start_matches('/');
        if pattern.is_empty() || pattern == "." {
            return Err("it names no path");
        }
        if pattern.contains(['{', '}']) {
            return Err("braces are not expanded, so give each pattern by itself");
        }
        if pattern.split('/').any(|name| name == "..") {
            return Err("a path starts at the top of the repository, and has no `..`");
        }
        let glob = glob::Pattern::new(pattern).map_err(|error| error.msg)?;
        Ok(PathPattern { glob, is_test: !word.starts_with('!'), is_anchored })
    }

    fn matches(&self, path: &str) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let matches = |part: &str| self.glob.matches_with(part, options);
        if self.is_anchored {
            matches(path) || path.match_indices('/').any(|(end, _)| matches(&path[..end]))
        } else {
            path.split('/').any(matches)
        }
    }
}
