//! Files that are made from the code. `RELAY_REGENERATE=1 scripts/test generated` rewrites them.

use std::fmt::Write;
use std::path::Path;

use itertools::Itertools;
use relay::model::board::setting::Setting;
use relay::model::board::template::Template;
use relay::model::flow::Flow;
use relay::model::harness::Harness;
use schemars::schema_for;

#[track_caller]
fn check(name: &str, expected: String) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(name);
    if std::env::var_os("RELAY_REGENERATE").is_some() {
        std::fs::write(&path, &expected).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == expected,
        "{name} is out of date. See the top of {}.",
        file!()
    );
}

#[test]
fn the_schemas_match_the_model() {
    for (name, schema) in [
        ("flow", schema_for!(Flow)),
        ("template", schema_for!(Template)),
        ("harness", schema_for!(Harness)),
    ] {
        check(&format!("flows/{name}.schema.json"), format!("{:#}\n", schema.as_value()));
    }
}

#[test]
fn the_command_reference_matches_the_help() {
    let mut page = include_str!("../docs/commands.md")
        .split_inclusive("\n## Verbs\n")
        .next()
        .unwrap()
        .to_owned();
    page += "\n| Command | Does |\n|---|---|\n";
    for (name, verb) in crate::support::verbs() {
        let arguments: String = verb.get_arguments().map(usage).collect();
        writeln!(page, "| `relay {name}{arguments}` | {} |", verb.get_about().unwrap()).unwrap();
    }
    check("docs/commands.md", page);
}

#[test]
fn the_table_of_what_settings_take_matches_their_types() {
    const HEAD: &str = "| Takes | Settings |\n|---|---|\n";
    let (before, rest) = include_str!("../docs/board.md").split_once(HEAD).unwrap();
    let (_, after) = rest.split_once("\n## ").unwrap();
    let mut page = format!("{before}{HEAD}");
    for takes in Setting::ALL.iter().map(|setting| setting.value_type().describe()).unique() {
        let settings =
            Setting::ALL.iter().filter(|setting| setting.value_type().describe() == takes);
        let names = settings.map(|setting| format!("`{setting}`")).join(", ");
        writeln!(page, "| {takes} | {names} |").unwrap();
    }
    check("docs/board.md", format!("{page}\n## {after}"));
}

/// An argument as the reference shows it, such as ` [--stage STAGE]`.
fn usage(argument: &clap::Arg) -> String {
    let mut words = Vec::new();
    if let Some(long) = argument.get_long() {
        words.push(format!("--{long}"));
    }
    if argument.get_action().takes_values() {
        words
            .extend(argument.get_value_names().unwrap_or_default().iter().map(ToString::to_string));
    }
    let mut usage = words.join(" ");
    if matches!(argument.get_action(), clap::ArgAction::Append) {
        usage.push('…');
    }
    if argument.is_required_set() { format!(" {usage}") } else { format!(" [{usage}]") }
}

#[test]
fn the_manual_names_every_word_of_the_sets_that_users_meet() {
    use relay::model::board::stage;
    use relay::model::card;
    use relay::model::card::diagnosis;
    use relay::model::flow;
    use relay::model::flow::audit;
    use relay::model::run;
    use relay::model::webhooks::notification;
    let pages = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs")).unwrap();
    let manual: String =
        pages.filter_map(|page| std::fs::read_to_string(page.unwrap().path()).ok()).collect();
    let sets = [
        diagnosis::Verdict::WORDS,
        card::CardStatus::WORDS,
        stage::StageType::WORDS,
        flow::NodeType::WORDS,
        run::Outcome::WORDS,
        run::RunStatus::WORDS,
        run::ParkedReason::WORDS,
        run::failure::FailureCode::WORDS,
        Setting::WORDS,
        notification::NotificationEvent::WORDS,
        audit::AuditCheck::WORDS,
    ];
    let missing: Vec<_> =
        sets.concat().into_iter().filter(|word| !manual.contains(&format!("`{word}`"))).collect();
    assert!(missing.is_empty(), "{missing:?}");
}
