//! The secrets that the clone is known to hold reach neither the board nor the base.

use crate::support::assert_has;
use crate::support::sandbox::TestSandbox;
use crate::support::team::{Team, simple_landing_with};

const SECRETS: [&str; 4] = ["from-the-env-file", "from-a-nested-file", "from-the-remote", "pw9"];

fn no_secret_leaves(land: &str) {
    let sandbox = TestSandbox::new();
    sandbox.sh("
        echo '.env*' > .gitignore
        mkdir api
        touch api/main
        git add -A; git commit -qm Ignore");
    let sandbox = sandbox.with_a_remote();
    sandbox.write("repo/.env", "API_KEY=from-the-env-file\r\nCACHE=redis://:pw9@localhost\r\n");
    sandbox.write("repo/api/.env.local", "export DB_PASSWORD='from-a-nested-file'");
    sandbox.sh("git remote add mirror http://from-the-remote@localhost/shop.git");
    // The test stands in for however an agent comes by them.
    let text = "from-the-env-file from-a-nested-file from-the-remote redis://:pw9@localhost";
    sandbox.write("shared/found", text);
    let template = simple_landing_with(land);
    let team = Team::serve(sandbox, template);
    let _runner = team.runner();
    let script = r#"found=$(cat $SHARED/found); echo "$found"; relay comment $RELAY_REF "Saw $found"
        touch a.txt; git add -A; git commit -qm "Use $found"; relay outcome succeeded --detail "$found""#;
    let card = team.card("Leak", script);
    team.approve_and_land(&card);

    let masked = "[masked] [masked] [masked] redis://[masked]@localhost";
    for seen in [
        team.ok(&["logs", &card, "--all"]),
        team.ok(&["card", &card, "--field", "timeline"]),
        team.ok(&["runs", &card, "--json"]),
        team.sh("git -C ../remote.git log main"),
    ] {
        assert_has(&seen, masked);
        assert_eq!(SECRETS.into_iter().find(|secret| seen.contains(secret)), None, "{seen}");
    }
}

#[test]
fn they_are_masked_in_logs_comments_details_and_the_landed_message() {
    no_secret_leaves("relay land");
}

#[test]
fn they_are_masked_in_the_messages_of_kept_commits() {
    no_secret_leaves("relay land --keep-commits");
}
