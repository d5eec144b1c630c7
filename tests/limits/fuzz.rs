//! Random input to the parsers that are Relay's own.
//!
//! It is seeded, so a failure prints its input and comes again. `RELAY_FUZZ=N` makes N times as many.

use std::io::{ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::Duration;

use fastrand::Rng;
use relay::engine::plan_tasks;
use relay::model::board::builtin;
use relay::model::flow::Flow;
use relay::model::flow::command_template::fill;
use relay::model::input::json_path::{Condition, JsonPath};
use relay::runner::job::script;
use serde_json::{Value, json};

use crate::support::sandbox::{CommandOutput, TestSandbox};
use crate::support::team::{ADMIN_KEY, Team};
use crate::support::{flow, template_with};

const ODD: [&str; 8] =
    ["é", "\u{0}", "\u{202e}", "𝄞", "İ", "\r", "\u{feff}", "99999999999999999999999"];

/// A generator for each of so many cases.
fn cases(count: u64) -> impl Iterator<Item = Rng> {
    let factor = std::env::var("RELAY_FUZZ").map_or(1, |factor| factor.parse().unwrap());
    (0..count * factor).map(Rng::with_seed)
}

/// Joins up to `most` pieces at random, with now and then an odd one.
fn random_text(random: &mut Rng, pieces: &[&str], most: usize) -> String {
    let mut text = String::new();
    for _ in 0..random.usize(..=most) {
        let choices = if random.u8(..20) == 0 { &ODD[..] } else { pieces };
        text += random.choice(choices).unwrap();
    }
    text
}

/// Replaces one value, somewhere inside, with an awkward one.
fn mutate(random: &mut Rng, value: &mut Value) {
    let inner = match value {
        Value::Array(items) => random.choice(items.iter_mut()),
        Value::Object(fields) => random.choice(fields.values_mut()),
        _ => None,
    };
    if let Some(inner) = inner
        && random.u8(..8) > 0
    {
        return mutate(random, inner);
    }
    let awkward = json!({
        "numbers": [-1, 0, 1e308, -1e308, i64::MAX, u64::MAX],
        "words": ["", "done", "start", "fan_in", "fan_out", ODD.concat(), "é".repeat(3000)],
        "others": [null, true, [], {}, [[null]]],
    });
    let kind = random.choice(awkward.as_object().unwrap().values()).unwrap();
    *value = random.choice(kind.as_array().unwrap()).unwrap().clone();
}

#[test]
fn the_gate_answers_or_hangs_up_and_never_fails() {
    const NOISE: &[&str] = &[
        "\r\n",
        "\n",
        " ",
        "\t",
        ":",
        ";",
        "%",
        "%ff",
        "/",
        "..",
        "?",
        "-1",
        "\u{7f}",
        "HEAD",
        "\r\nExpect: 100-continue",
        "\r\nContent-Length: 0",
        "\r\nOrigin: null",
        "\r\nX-Relay-Request: 1",
        "\r\nA:",
    ];
    let team = Team::simple();
    let two_requests = format!(
        "POST /api/cards?q=a HTTP/1.1\r\n\
         Authorization: Bearer {ADMIN_KEY}\r\n\
         Cookie: a=b\r\n\
         Content-Length: 13\r\n\r\n\
         {{\"title\":\"a\"}}\
         GET /cards/1/run?run=1 HTTP/1.1\r\n\
         Authorization: Bearer {ADMIN_KEY}\r\n\r\n"
    );
    let mut cards_made = 0;
    for mut random in cases(1500) {
        let mut bytes = two_requests.clone().into_bytes();
        for _ in 0..random.u8(1..4) {
            let start = random.usize(..bytes.len());
            let end = bytes.len().min(start + random.usize(..4));
            let noise = if random.u8(..4) == 0 {
                vec![random.u8(..)]
            } else {
                random_text(&mut random, NOISE, 2).into_bytes()
            };
            bytes.splice(start..end, noise);
        }
        let reply = send_raw(&team, &bytes);
        let exchange = format!("{}\n{reply}", bytes.escape_ascii());
        assert!(reply.is_empty() || reply.starts_with("HTTP/1.1 "), "{exchange}");
        assert!(!reply.contains("HTTP/1.1 500"), "{exchange}");
        cards_made += usize::from(reply.starts_with("HTTP/1.1 201"));
    }
    assert!(cards_made > 100, "only {cards_made} requests got past the gate");
    assert!(!team.daemon.output().contains("panicked"));
    team.ok(&["board"]);
}

/// Sends some bytes to the daemon, and returns all that it answers before it hangs up.
fn send_raw(team: &Team, bytes: &[u8]) -> String {
    let mut stream = TcpStream::connect(team.address()).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    stream.write_all(bytes).unwrap();
    let mut reply = Vec::new();
    // The daemon may already have hung up, which is one of its ways to answer.
    let ended = stream.shutdown(Shutdown::Write).and(stream.read_to_end(&mut reply));
    if let Err(error) = ended {
        assert_ne!(error.kind(), ErrorKind::WouldBlock, "{}", bytes.escape_ascii());
    }
    String::from_utf8_lossy(&reply).into_owned()
}

/// Makes a shell line that is usually well formed, with placeholders in any kind of quoting.
fn random_shell_line(random: &mut Rng, depth: u32) -> String {
    const PLAIN: &[&str] = &["{title}", "{title}", "{title}", " ", "a", "\\'", "\\\""];
    const LOOSE: &[&str] = &["'", "\"", "`", "(", ")", "\\", "$", "{", "}", "#", "\nE\n"];
    const AROUND: &[(&str, &str)] = &[
        ("'", "'"),
        ("\"", "\""),
        ("`echo ", "`"),
        ("$(echo ", ")"),
        ("${a:-", "}"),
        (";echo ", ""),
        (";(echo ", ");echo "),
        (" #", "\necho "),
        ("$(case a in a) echo ", ";; esac)"),
        ("\ncat <<E\n", "\nE\necho "),
        ("\ncat <<'E'\n", "\nE\necho "),
    ];
    let mut line = String::new();
    for _ in 0..random.usize(1..4) {
        match random.u8(..20) {
            0 => line += random.choice(LOOSE).unwrap(),
            1..10 if depth > 0 => {
                let (opening, closing) = random.choice(AROUND).unwrap();
                // A default value is a word, and holds no commands.
                let inner_depth = if *opening == "${a:-" { 0 } else { depth - 1 };
                line += &format!("{opening}{}{closing}", random_shell_line(random, inner_depth));
            }
            _ => line += random.choice(PLAIN).unwrap(),
        }
    }
    line
}

#[test]
fn no_shell_line_makes_a_placeholder_run() {
    const HOSTILE: &str = "VALUE$(:>ran)`:>ran`;:>ran;';:>ran;'\";:>ran;\"\nE\n:>ran\n.";
    let sandbox = TestSandbox::new();
    let shell = |script: &str| CommandOutput::of(sandbox.command("/bin/sh", &["-c", script]), "");
    let is_clean = |ran: &CommandOutput| ran.code == 0 && ran.stderr.is_empty();
    let mark = sandbox.path("repo/ran");

    // The control: a value that is only pasted in does run.
    shell(&format!("echo {HOSTILE}"));
    std::fs::remove_file(&mark).unwrap();

    let mut lines_that_printed_it = 0;
    for mut random in cases(600) {
        let line = format!("echo {}", random_shell_line(&mut random, 3));
        let filled =
            shell(&script::script(&line, |name| (name == "title").then(|| HOSTILE.to_owned())));
        assert!(!mark.exists(), "{line}");

        // A line that the shell refuses shows nothing. But one that works as it is written, and with a
        // plain word in place of the placeholder, must work with any value.
        if is_clean(&shell(&line)) && is_clean(&shell(&line.replace("{title}", "plain"))) {
            assert!(is_clean(&filled), "{line}\n{}", filled.stderr);
            lines_that_printed_it += usize::from(filled.stdout.contains("VALUE$(:>ran)`:>ran`"));
        }
    }
    assert!(lines_that_printed_it > 250, "only {lines_that_printed_it} lines were a test");
}

#[test]
fn a_template_changes_only_at_its_placeholders() {
    for mut random in cases(10_000) {
        let template = random_text(&mut random, &["{", "}", "$", "a", "_", "{a}", "{b}", " "], 12);
        let expected =
            template.replace("${a}", "\u{1}").replace("{a}", "<{a}>").replace('\u{1}', "${a}");
        assert_eq!(
            fill(&template, |name| (name == "a").then(|| "<{a}>".to_owned())),
            expected,
            "{template}"
        );
    }
}

#[test]
fn a_path_or_condition_is_refused_or_means_what_it_says() {
    let event = json!({"a": [{"a": 1}, [1, null]], "é": "and"});
    let mut understood = 0;
    for mut random in cases(20_000) {
        let path = random_text(
            &mut random,
            &[".a", ".a", ".é", ".", "[0]", "[1]", "[]", "[", "]", "-1", " "],
            4,
        );
        if let Ok(parsed) = JsonPath::try_from(path.clone()) {
            let pointer = path.trim_end_matches('.').replace(['.', '['], "/").replace(']', "");
            let by_pointer = event.pointer(&pointer).filter(|value| !value.is_null());
            assert!(
                path.contains("[]") || parsed.find(&event) == Vec::from_iter(by_pointer),
                "{path}"
            );
        }
        let operand = random_text(
            &mut random,
            &["1", "null", "\"and\"", " ", "and ", "\"", "[", "]", "=", "!", ".a"],
            3,
        );
        let [is, is_not] = ["==", "!="].map(|sign| {
            Condition::try_from(format!("{path}{sign}{operand}"))
                .ok()
                .map(|condition| condition.holds(&event))
        });
        assert_eq!(is, is_not.map(|holds| !holds), "{path}=={operand}");
        understood += usize::from(is.is_some());
    }
    assert!(understood > 100, "{understood}");
}

#[test]
fn a_plans_tasks_are_its_own_words_in_order() {
    let mut tasks_found = 0;
    for mut random in cases(5000) {
        let plan = random_text(
            &mut random,
            &[
                "\n",
                "\r\n",
                "\n## Task 1: ",
                "\n#### task 22 – ",
                "#",
                " ",
                "\t",
                "\u{a0}",
                "\n```",
                "\n~~~",
                "`",
                "word",
            ],
            14,
        );
        let mut rest = plan.as_str();
        for (title, body) in plan_tasks::tasks(&plan) {
            tasks_found += 1;
            assert!(!title.trim().is_empty(), "{plan:?}");
            for word in title.split_whitespace().chain(body.split_whitespace()) {
                rest = rest.split_once(word).unwrap_or_else(|| panic!("{plan:?}")).1;
            }
        }
    }
    assert!(tasks_found > 100, "only {tasks_found} tasks were found");
}

#[test]
fn a_damaged_flow_is_refused_or_reads_back_the_same() {
    let flows = ["simple", "panel", "pull-request", "fix-build"]
        .map(|name| builtin::template(name).unwrap().flows)
        .concat();
    let mut still_valid = 0;
    for mut random in cases(1500) {
        let mut document = json!(random.choice(&flows).unwrap());
        for _ in 0..random.u8(1..3) {
            mutate(&mut random, &mut document);
        }
        match Flow::read(&document) {
            Ok(flow) => {
                still_valid += 1;
                for node in &flow.nodes {
                    assert!(!node.timeout().is_zero(), "{document}");
                }
                assert_eq!(Flow::read(&json!(flow)), Ok(flow), "{document}");
            }
            Err(problems) => assert!(!problems.0.is_empty(), "{document}"),
        }
    }
    assert!(still_valid > 20, "only {still_valid} flows were read back");
}

#[test]
fn a_runner_and_its_board_outlive_any_stream() {
    let folder =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/agent-streams")).unwrap();
    let mut paths: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let recorded: String =
        paths.iter().map(|path| std::fs::read_to_string(path).unwrap()).collect();
    let events: Vec<Value> =
        recorded.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    for harness in builtin::harnesses() {
        let sandbox = TestSandbox::new();
        let mut stream = Vec::new();
        for mut random in cases(1000) {
            let mut event = random.choice(&events).unwrap().clone();
            for _ in 0..random.u8(1..4) {
                mutate(&mut random, &mut event);
            }
            let line = event.to_string().into_bytes();
            let length = if random.u8(..10) == 0 { random.usize(..line.len()) } else { line.len() };
            stream.extend(&line[..length]);
            stream.push(b'\n');
        }
        sandbox.write("shared/stream", stream);
        let mut template = template_with(flow("a: {type: 'agent'}", "start>a a.succeeded>done"));
        let command = format!(
            "sh {}",
            sandbox.write("replay.sh", "cat $SHARED/stream; relay outcome succeeded")
        );
        template["harnesses"] = json!([{
            "key": "replay",
            "command": command,
            "stream": harness.stream,
            "session_id_path": harness.session_id_path,
        }]);
        let team = Team::serve(sandbox, template);
        let mut runner = team.runner();
        team.rests(&team.card("Listen", ""), "Work:Review in_review");
        for verb in [&["runs", "1"][..], &["flow-stats", "work"], &["budget"], &["logs", "1"]] {
            team.ok(verb);
        }
        assert!(runner.is_running());
        assert!(!runner.output().contains("panicked"));
    }
}
