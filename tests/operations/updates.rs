//! A runner takes the board's binary, but only between jobs and only one that works.

use relay::model::text;
use serde_json::Value;

use crate::support::sandbox::{CommandOutput, Process};
use crate::support::team::Team;
use crate::support::web::rewriting_proxy;
use crate::support::{assert_has, wait_until};

const OFTEN: &str = r#"{"heartbeat_interval": 1, "auto_update_min_interval": 1}"#;

fn an_older_runner(team: &Team, url: &str) -> Process {
    team.allow_the_shared_folder(&team.repo);
    let mut start = team.command(team.another_build(), &["start"]);
    start.env("RELAY_URL", url);
    team.spawn_command(start)
}

/// Starts a proxy through which the board seems to have `served` as its binary, and to have promised `promised`.
fn a_board_with(team: &Team, promised: &'static str, served: &'static str) -> String {
    rewriting_proxy(&team.url, move |path, reply| match path {
        "/api/scaffold/relay" => *reply = served.into(),
        "/api/scaffold" => {
            let mut manifest: Value = serde_json::from_slice(reply).unwrap();
            let items = manifest["items"].as_array_mut().unwrap();
            for item in items {
                item["sha256"] = text::digest(promised).into();
            }
            *reply = manifest.to_string().into();
        }
        _ => {}
    })
}

#[test]
fn a_runner_updates_itself_between_jobs() {
    let team = Team::simple();
    team.write("repo/.relay/runner.json", OFTEN);
    // The board seems to have nothing new until the job is under way.
    let reached = team.path("shared/work.reached");
    let url = rewriting_proxy(&team.url, move |path, reply| {
        if path == "/api/scaffold" && !reached.exists() {
            reply.clear();
        }
    });
    let mut runner = an_older_runner(&team, &url);
    let card = team.card("Work", "hold work; touch b.txt; finish");
    wait_until("the new one is fetched", || team.sh("ls -A ../bin").contains(".relay-"));
    assert!(!team.has_this_build("bin/relay"));
    team.write("shared/work.go", "");
    team.rests(&card, "Code:Review in_review");
    wait_until("it is replaced", || team.has_this_build("bin/relay"));
    team.approve_and_land(&card);
    assert_eq!(team.history(&card).matches("implement").count(), 1);
    assert!(runner.is_running());
    let running = std::fs::read_link(format!("/proc/{}/exe", runner.id())).unwrap();
    assert_eq!(running, team.path("bin/relay"), "the old file would show as deleted");
}

#[test]
fn a_bad_download_leaves_the_old_binary_working() {
    const WHOLE: &str = "#!/bin/sh\necho relay 9";
    for (promised, served, reason) in [
        (WHOLE, &WHOLE[..12], "SHA-256 differs"),
        (WHOLE, "#!/bin/sh\necho relay 8", "SHA-256 differs"),
        ("#!/bin/sh\nexit 3", "#!/bin/sh\nexit 3", "does not start"),
    ] {
        let team = Team::simple();
        team.write("repo/.relay/runner.json", OFTEN);
        let mut runner = an_older_runner(&team, &a_board_with(&team, promised, served));
        assert_eq!(runner.wait_for("It will not try again").matches(reason).count(), 3);
        team.rests(&team.card("Work", "touch b.txt; finish"), "Code:Review in_review");
        assert!(team.sh("relay --version").contains(env!("CARGO_PKG_VERSION")));
        assert!(!team.sh("ls -A ../bin").contains(".relay-"));
    }
}

#[test]
fn a_binary_that_cargo_owns_is_left_alone_with_the_command_to_use() {
    let team = Team::simple();
    team.another_build();
    let check = CommandOutput::of(team.command("relay", &["update", "--check"]), "");
    assert_eq!(check.code, 1);
    assert_has(&check.stdout, "`relay update` replaces it");
    team.write(".crates.toml", "[v1]\n\"relay 0.1.0 (path+file:///src)\" = [\"relay\"]\n");
    assert_has(&team.sh("relay update"), "cargo install");
    assert!(!team.has_this_build("bin/relay"));
}
