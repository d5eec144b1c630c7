//! What holds for all verbs, or for a whole group of them.

use std::process::Stdio;

use crate::support::sandbox::{CommandOutput, RELAY};
use crate::support::team::Team;
use crate::support::{assert_has, assert_null};

#[test]
fn each_field_verb_sets_shows_and_clears_its_field() {
    let team = Team::simple();
    team.ok(&["create", "A card"]);
    for (verb, field, value) in [
        ("describe", "description", "- a list\n- of two"),
        ("spec", "spec", "@someone asked for it"),
        ("criteria", "acceptance_criteria", "It works"),
        ("plan", "plan", "Do it"),
        ("tag", "tag", "bug"),
        ("branch", "branch", "fix/it"),
        ("pr", "pr_url", "https://example.com/1"),
        ("result", "ai_result", "7"),
    ] {
        team.ok(&[verb, "1", value]);
        assert_eq!(team.ok(&["card", "1", "--field", field]), value);
        assert_eq!(team.ok(&[verb, "1"]), value);
        team.ok(&[verb, "1", ""]);
        assert_null(&team.json(&["card", "1"]), field);
    }
}

#[test]
fn long_text_reads_the_same_however_it_was_saved() {
    let team = Team::simple();
    team.ok(&["create", "A card"]);
    let utf16: Vec<u8> =
        "\u{feff}Café\r\ntwo\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in ["Café\ntwo\n".as_bytes(), "\u{feff}Café\r\ntwo\r\n".as_bytes(), &utf16] {
        let file = format!("@{}", team.write("spec.md", bytes));
        assert_eq!(team.json(&["spec", "1", &file])["spec"], "Café\ntwo\n");
    }
    assert_eq!(
        CommandOutput::of(
            team.command(RELAY, &["spec", "1", "-", "--field", "spec"]),
            "From a pipe"
        )
        .stdout,
        "From a pipe\n"
    );
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let team = Team::simple();
    let _runner = team.runner();
    let script = r#"
        printf '\033[2J\007' > a.txt
        echo "$(cat a.txt)cleared"
        finish
        relay outcome succeeded --detail "$(cat a.txt)""#;
    let card = team.card("Bell\x07 \x1b]0;title\x07\u{9b}2J", script);
    team.ok(&["comment", &card, "\x1b[31mred\rover"]);
    team.rests(&card, "Code:Review in_review");
    for command in [&["card", "1"][..], &["runs", "1"], &["board"], &["inbox"]] {
        for (flags, escape_shown_as) in [(&[][..], "␛"), (&["--json"], r"\u001b")] {
            let output = team.ok(&[command, flags].concat());
            assert_has(&output, escape_shown_as);
            assert!(!output.contains(|c: char| c.is_control() && c != '\n'), "{output:?}");
        }
    }
    // The runner takes them out of a log.
    assert_has(&team.ok(&["logs", "1"]), "\ncleared\n");
    assert_has(&team.ok(&["diff", &card, "--json"]), r"+\u001b[2J\u0007");
    team.add_tool("script");

    let on_a_terminal = team.sh(&format!("script -qec \"NO_COLOR=1 '{RELAY}' diff 1\" /dev/null"));
    assert_has(&on_a_terminal, "+␛[2J␇");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let team = Team::simple();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output =
        team.command(RELAY, &["board"]).stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!(output.status.code(), Some(0));
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
}

#[test]
fn wait_exits_3_for_a_person_and_0_for_done() {
    let team = Team::simple();
    team.ok(&["create", "A card"]);

    for (stage, code) in [("Code:Review", 3), ("Done", 0)] {
        team.ok(&["move", "1", "Backlog"]);
        let mut waiting = team.spawn(&["wait", "1"]);
        team.ok(&["move", "1", stage]);
        assert_eq!(waiting.exit_code(), Some(code));
    }
}

#[test]
fn every_verb_is_in_the_help_with_an_example() {
    let team = Team::simple();
    let help = team.ok(&["--help"]);
    for verb in relay::cli::command().get_subcommands().filter(|verb| !verb.is_hide_set()) {
        assert_has(&help, &format!("\n  {} ", verb.get_name()));
        let after = verb.get_after_help().unwrap().to_string();
        let example = shlex::split(after.split_once("Example: ").unwrap().1).unwrap();
        let words = example.iter().take_while(|word| !["<", ">", "&&"].contains(&word.as_str()));
        assert_eq!(
            relay::cli::command().try_get_matches_from(words).unwrap().subcommand_name(),
            Some(verb.get_name())
        );
    }
}
