//! The everyday verbs, and what they print.

use std::process::Stdio;

use crate::support::assert_has;
use crate::support::sandbox::{RELAY, Ran};
use crate::support::team::Team;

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
        assert_eq!(
            (team.ok(&["card", "1", "--field", field]), team.ok(&[verb, "1"])),
            (value.to_owned(), value.to_owned())
        );
        team.ok(&[verb, "1", ""]);
        assert!(team.json(&["card", "1"])[field].is_null(), "{verb}");
    }
}

#[test]
fn long_text_reads_the_same_however_it_was_saved() {
    let team = Team::simple();
    team.ok(&["create", "A card"]);
    let utf16: Vec<u8> =
        "\u{feff}Café\r\ntwo\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in ["Café\ntwo\n".as_bytes(), "\u{feff}Café\r\ntwo\r\n".as_bytes(), &utf16] {
        assert_eq!(
            team.json(&["spec", "1", &format!("@{}", team.write("spec.md", bytes))])["spec"],
            "Café\ntwo\n"
        );
    }
    assert_eq!(
        Ran::of(team.command(RELAY, &["spec", "1", "-", "--field", "spec"]), "From a pipe").stdout,
        "From a pipe\n"
    );
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let team = Team::simple();
    let _runner = team.runner();
    let card = team.card(
        "Bell\x07 \x1b]0;title\x07\u{9b}2J",
        r"printf '\033[2J\007' > a.txt; cat a.txt; finish",
    );
    team.ok(&["comment", &card, "\x1b[31mred\rover"]);
    team.rests(&card, "Code:Review in_review");
    for verb in ["card", "logs", "runs", "board", "inbox"] {
        for more in [None, Some("--json")] {
            let arguments =
                [Some(verb), (!matches!(verb, "board" | "inbox")).then_some(card.as_str()), more];
            let output = team.ok(&arguments.into_iter().flatten().collect::<Vec<_>>());
            assert!(!output.contains(|c: char| c.is_control() && c != '\n'), "{verb}: {output:?}");
        }
    }
    assert_has(&team.ok(&["diff", &card, "--json"]), r"+\u001b[2J\u0007");
    team.add_tool("script");
    let relay = crate::support::sandbox::RELAY;
    let on_a_terminal = team.sh(&format!("script -qec \"NO_COLOR=1 '{relay}' diff 1\" /dev/null"));
    assert_has(&on_a_terminal, "+␛[2J␇");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let team = Team::simple();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output =
        team.command(RELAY, &["board"]).stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn wait_tells_its_three_endings_apart() {
    let team = Team::simple();
    team.ok(&["create", "A card"]);
    assert_has(
        &team.fails(&["wait", "1", "--timeout", "0"]),
        "Time is up, and RLY-1 is still in Backlog.",
    );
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
