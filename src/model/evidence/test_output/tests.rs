//! Recorded output of real test runners, and output that no recording could hold.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use super::findings::FAILED_TESTS_MAX;
use super::*;

/// One entry of `expected.json`. Its counts are the tests that passed, failed and were skipped.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Expected {
    counts: Option<[u32; 3]>,
    #[serde(default)]
    failed_tests: Vec<String>,
    build_error: Option<String>,
}

fn fixture(name: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/test-output");
    std::fs::read_to_string(folder.join(name)).unwrap()
}

fn read_in_pieces(mut output: &str, piece_bytes: usize) -> Expected {
    let mut reader = TestOutputReader::default();
    while !output.is_empty() {
        let (piece, rest) = output.split_at(output.ceil_char_boundary(piece_bytes));
        reader.read(piece);
        output = rest;
    }
    let TestReport { counts, failed_tests, build_error } = reader.finish();
    let counts = counts.map(|counts| [counts.passed, counts.failed, counts.skipped]);
    Expected { counts, failed_tests, build_error }
}

#[track_caller]
fn check_counts(output: &str, expected: Option<[u32; 3]>) {
    assert_eq!(read_in_pieces(output, 4000).counts, expected, "{}", text::head(output, 500));
}

#[test]
fn recorded_output_is_read_in_pieces_of_any_size() {
    let cases: BTreeMap<String, Expected> =
        serde_json::from_str(&fixture("expected.json")).unwrap();
    for (name, expected) in cases {
        let output = fixture(&format!("{name}.txt"));
        for piece_bytes in [1, 7, 61, output.len()] {
            assert_eq!(read_in_pieces(&output, piece_bytes), expected, "{name}");
        }
    }
}

#[test]
fn an_error_while_mocha_loads_the_tests_is_a_failure_to_import() {
    let error = "TypeError: cart.items is not iterable";
    let output = format!("{error}\n    at async exports.loadFilesAsync (/mocha/lib/esm.js:1:2)\n");
    assert_eq!(read_in_pieces(&output, 4000).build_error.as_deref(), Some(error));
    let in_a_test = output.replace("loadFilesAsync", "run");
    assert_eq!(read_in_pieces(&in_a_test, 4000).build_error, None);
}

#[test]
fn any_two_green_runs_in_one_command_add_up() {
    let names = [
        "cargo",
        "exunit",
        "go",
        "gradle",
        "jest",
        "maven",
        "mocha",
        "nextest",
        "node26-spec",
        "prove",
        "pytest",
        "rspec",
        "unittest",
        "vitest",
    ];
    let outputs = names.map(|name| fixture(&format!("{name}-green.txt")));
    for first in &outputs {
        for second in &outputs {
            check_counts(&format!("{first}{second}"), Some([6, 0, 0]));
        }
    }
}

#[test]
fn each_rule_matches_its_example() {
    for prefix in &RULES.prefixes {
        assert!(prefix.find(&prefix.example).is_some(), "{}", prefix.example);
    }
    for runner in &RULES.runners {
        let is_entered = |name| runner.rules.iter().any(|rule| rule.enter.as_ref() == Some(name));
        for rule in &runner.rules {
            let place = format!("{}: {}", runner.name, rule.example);
            assert!(rule.find(&rule.example).is_some(), "{place}");
            assert!(rule.sections.iter().all(is_entered), "{place}");
            // Or else every command would have to compile its pattern.
            assert!(!rule.contains.is_empty() || !rule.sections.is_empty(), "{place}");
        }
    }
}

#[test]
fn other_versions_and_wrappers_are_read() {
    let finished = "Finished in 0.1 seconds (0.0s async, 0.1s sync)\n";
    check_counts(&format!("{finished}9 tests, 2 failures, 1 excluded, 2 skipped"), Some([4, 2, 2]));
    check_counts(&format!("{finished}Result: 4/6 passed, 3 skipped, 1 excluded"), Some([4, 2, 3]));
    check_counts("Ran 0 tests in 0.000s\n\nNO TESTS RAN\n", Some([0, 0, 0]));
    check_counts("[web]   4 passing (1ms)\n[api] ok\n[web]   1 pending\n", Some([4, 0, 1]));
    check_counts(r#"{"Action":"skip","Package":"shop","Test":"TestAdds"}"#, Some([0, 0, 1]));
}

#[test]
fn lines_that_only_look_like_counts_are_unknown() {
    check_counts("", None);
    check_counts(
        "ok 200\nOK\n3 pending\n2 errors\nResult: 3 passed\n1 example, 0 failures\n",
        None,
    );
}

#[test]
fn a_run_that_never_ends_hides_no_later_one() {
    check_counts(&format!("running 5 tests\n{}", fixture("cargo-green.txt")), Some([3, 0, 0]));
    check_counts(&("running 5 tests\n".repeat(500) + "3 passed in 0.1s"), Some([3, 0, 0]));
}

#[test]
fn little_is_kept_of_endless_output() {
    let mut reader = TestOutputReader::default();
    for _ in 0..100 {
        reader.read(&"é".repeat(10_001));
    }
    assert!(reader.unfinished_line.len() <= LINE_BYTES_MAX);
    for number in 0..1000 {
        reader.read(&format!("\n[p{number}] FAILED a.py::test_{number}\n"));
        reader.read(&format!("[p{number}] 1 failed, 4000000000 passed in 1s\n"));
    }
    assert!(reader.runs_by_prefix.len() <= PREFIXES_MAX + 1);
    let report = reader.finish();
    assert_eq!(report.counts, Some(TestCounts { passed: u32::MAX, failed: 1000, skipped: 0 }));
    assert_eq!(report.failed_tests.len(), FAILED_TESTS_MAX);
}

#[test]
fn verbose_go_output_keeps_only_what_failed() {
    let filtered = |name: &str| {
        let mut filter = GoLogFilter::default();
        let output = fixture(name);
        let lines = output.split_inclusive('\n');
        let kept: String = lines.map(|line| filter.filter(line).into_owned()).collect();
        kept + &filter.finish()
    };
    let expected = "\
--- FAIL: TestPays (0.05s)
    cart_test.go:3: opening
    cart_test.go:3: no till
FAIL
FAIL\texample.com/shop\t0.111s
FAIL
";
    assert_eq!(filtered("go-parallel.txt"), expected);
    let expected = "\
=== NAME  TestPays
    cart_test.go:4: no till
FAIL\texample.com/shop\t0.013s
FAIL
";
    assert_eq!(filtered("go-crashes.txt"), expected);
    let expected = "\
--- FAIL: TestLabel (0.00s)
    --- FAIL: TestLabel/very_long (0.00s)
    cart_test.go:5: got 1, want 2
FAIL
FAIL\texample.com/shop/cart\t0.004s
?   \texample.com/shop/docs\t[no test files]
PASS
ok  \texample.com/shop/till\t0.004s
FAIL
";
    assert_eq!(filtered("go-mixed.txt"), expected);
    assert_eq!(filtered("pytest-mixed.txt"), fixture("pytest-mixed.txt"));
}
