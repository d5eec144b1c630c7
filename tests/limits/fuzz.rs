//! Seeded, so a failure prints its input and comes again. `RELAY_FUZZ=N` makes N times as many.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};

use fastrand::Rng;
use relay::engine::plan_tasks;
use relay::model::board::builtin;
use relay::model::flow::Flow;
use relay::model::flow::command_template::fill;
use relay::model::input::json_path::{Condition, JsonPath};
use relay::runner::job::script;
use serde_json::{Value, json};

use crate::support::sandbox::{Ran, Sandbox};
use crate::support::team::{ADMIN_KEY, Team};
use crate::support::{flow, template_with};

const ODD: [&str; 8] =
    ["é", "\u{0}", "\u{202e}", "𝄞", "İ", "\r", "\u{feff}", "99999999999999999999999"];

fn cases(count: u64) -> impl Iterator<Item = Rng> {
    let factor = std::env::var("RELAY_FUZZ").map_or(1, |factor| factor.parse().unwrap());
    (0..count * factor).map(Rng::with_seed)
}

/// `pieces` has `¦` between them.
fn jumble(random: &mut Rng, pieces: &str, most: usize) -> String {
    let pieces: Vec<_> = pieces.split('¦').collect();
    (0..random.usize(..=most))
        .map(|_| {
            *if random.u8(..20) == 0 { random.choice(&ODD) } else { random.choice(&pieces) }
                .unwrap()
        })
        .collect()
}

/// Replaces one value, somewhere inside, with an awkward one.
fn mutate(random: &mut Rng, value: &mut Value) {
    let inner = match value {
        Value::Array(items) => random.choice(items.iter_mut()),
        Value::Object(fields) => random.choice(fields.values_mut()),
        _ => None,
    };
    match inner.filter(|_| random.u8(..8) > 0) {
        Some(inner) => mutate(random, inner),
        None => {
            let awkward = json!([
                null,
                true,
                -1,
                0,
                1e308,
                -1e308,
                i64::MAX,
                u64::MAX,
                "",
                "done",
                "start",
                "fan_in",
                "fan_out",
                [],
                {},
                [[null]],
                ODD.concat(),
                "é".repeat(3000)
            ]);
            *value = random.choice(awkward.as_array().unwrap()).unwrap().clone();
        }
    }
}

#[test]
fn the_gate_answers_or_hangs_up_and_never_fails() {
    let team = Team::simple();
    let request = format!(
        "POST /api/cards?q=a HTTP/1.1\r\nAuthorization: Bearer {ADMIN_KEY}\r\nCookie: a=b\r\nContent-Length: 13\r\n\r\n{{\"title\":\"a\"}}GET /cards/1/run?run=1 HTTP/1.1\r\nAuthorization: Bearer {ADMIN_KEY}\r\n\r\n"
    );
    let pieces = "\r\n¦\n¦ ¦\t¦:¦;¦%¦%ff¦/¦..¦?¦-1¦\u{7f}¦HEAD¦\r\nExpect: 100-continue¦\r\nContent-Length: 0¦\r\nOrigin: null¦\r\nX-Relay-Request: 1¦\r\nA:";
    for mut random in cases(1500) {
        let mut bytes = request.clone().into_bytes();
        for _ in 0..random.u8(1..4) {
            let start = random.usize(..bytes.len());
            let end = bytes.len().min(start + random.usize(..4));
            let noise = if random.u8(..4) == 0 {
                vec![random.u8(..)]
            } else {
                jumble(&mut random, pieces, 2).into_bytes()
            };
            bytes.splice(start..end, noise);
        }
        let (mut stream, mut reply) =
            (TcpStream::connect(team.url.trim_start_matches("http://")).unwrap(), Vec::new());
        stream.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
        stream.write_all(&bytes).and_then(|()| stream.shutdown(Shutdown::Write)).unwrap();
        let (ended, sent) =
            (stream.read_to_end(&mut reply).map_err(|error| error.kind()), bytes.escape_ascii());
        assert_ne!(ended, Err(std::io::ErrorKind::WouldBlock), "{sent}");
        let reply = String::from_utf8_lossy(&reply);
        assert!(
            (reply.is_empty() || reply.starts_with("HTTP/1.1 ")) && !reply.contains("HTTP/1.1 500"),
            "{sent}\n{reply}"
        );
    }
    assert!(!team.daemon.output().contains("panicked"));
    team.ok(&["board"]);
}

#[test]
fn no_shell_line_makes_a_placeholder_run() {
    let sandbox = Sandbox::new();
    let pieces = "echo ¦{title}¦{title}¦ ¦'¦\"¦`echo ¦`¦$(echo ¦)¦(echo ¦\\¦$¦{¦}¦#¦\necho ¦;echo ¦${a:-¦\ncat <<E\n¦\ncat <<'E'\n¦\nE\necho ";
    let value = "$(:>ran)`:>ran`;:>ran;';:>ran;'\";:>ran;\"\nE\n:>ran\n";
    for mut random in cases(1000) {
        let line = format!("echo {}", jumble(&mut random, pieces, 9).replace('\0', ""));
        let script = script::script(&line, |name| (name == "title").then(|| value.to_owned()));
        Ran::of(sandbox.command("/bin/sh", &["-c", &script]), "");
        assert!(!sandbox.path("repo/ran").exists(), "{line}");
    }
}

#[test]
fn a_template_changes_only_at_its_placeholders() {
    for mut random in cases(10_000) {
        let template = jumble(&mut random, "{¦}¦$¦a¦_¦{a}¦{b}¦ ", 12);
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
    let (event, mut understood) = (json!({"a": [{"a": 1}, [1, null]], "é": "and"}), 0);
    for mut random in cases(20_000) {
        let path = jumble(&mut random, ".a¦.a¦.é¦.¦[0]¦[1]¦[]¦[¦]¦-1¦ ", 4);
        if let Ok(parsed) = JsonPath::try_from(path.clone()) {
            let pointer = path.trim_end_matches('.').replace(['.', '['], "/").replace(']', "");
            let by_pointer = event.pointer(&pointer).filter(|value| !value.is_null());
            assert!(
                path.contains("[]") || parsed.find(&event) == Vec::from_iter(by_pointer),
                "{path}"
            );
        }
        let operand = jumble(&mut random, "1¦null¦\"and\"¦ ¦and ¦\"¦[¦]¦=¦!¦.a", 3);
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
    for mut random in cases(5000) {
        let plan = jumble(
            &mut random,
            "\n¦\r\n¦\n## Task 1: ¦\n#### task 22 – ¦#¦ ¦\t¦\u{a0}¦\n```¦\n~~~¦`¦word",
            14,
        );
        let mut rest = plan.as_str();
        for (title, body) in plan_tasks::tasks(&plan) {
            assert!(!title.trim().is_empty(), "{plan:?}");
            for word in title.split_whitespace().chain(body.split_whitespace()) {
                rest = rest.split_once(word).unwrap_or_else(|| panic!("{plan:?}")).1;
            }
        }
    }
}

#[test]
fn a_damaged_flow_is_refused_or_reads_back_the_same() {
    let flows = ["simple", "panel", "pull-request", "fix-build"]
        .map(|name| builtin::template(name).unwrap().flows)
        .concat();
    for mut random in cases(1500) {
        let mut document = json!(random.choice(&flows).unwrap());
        (0..random.u8(1..3)).for_each(|_| mutate(&mut random, &mut document));
        match Flow::read(&document) {
            Ok(flow) => {
                flow.nodes.iter().for_each(|node| assert!(!node.timeout().is_zero(), "{document}"));
                assert_eq!(Flow::read(&json!(flow)), Ok(flow), "{document}");
            }
            Err(problems) => assert!(!problems.0.is_empty(), "{document}"),
        }
    }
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
        let (sandbox, mut stream) = (Sandbox::new(), Vec::new());
        for mut random in cases(1000) {
            let mut event = random.choice(&events).unwrap().clone();
            (0..random.u8(1..4)).for_each(|_| mutate(&mut random, &mut event));
            let line = event.to_string().into_bytes();
            stream.extend(
                &line[..if random.u8(..10) == 0 { random.usize(..line.len()) } else { line.len() }],
            );
            stream.push(b'\n');
        }
        sandbox.write("shared/stream", stream);
        let mut template = template_with(flow("a: {type: 'agent'}", "start>a a.succeeded>done"));
        let command = format!(
            "sh {}",
            sandbox.write("replay.sh", "cat $SHARED/stream; relay outcome succeeded")
        );
        template["harnesses"] = json!([{"key": "replay", "command": command, "stream": harness.stream, "session_id_path": harness.session_id_path}]);
        let team = Team::serve(sandbox, template);
        let mut runner = team.runner();
        team.rests(&team.card("Listen", ""), "Work:Review in_review");
        for verb in [&["runs", "1"][..], &["flow-stats", "work"], &["budget"], &["logs", "1"]] {
            team.ok(verb);
        }
        assert!(runner.is_running() && !runner.output().contains("panicked"));
    }
}
