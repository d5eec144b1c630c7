//! One board, and one runner, for several repositories.

use std::path::Path;

use relay::model::protocol::RUNNER_VERSION;
use serde_json::json;

use super::up::up;
use crate::support::sandbox::{CommandOutput, RELAY, TestSandbox};
use crate::support::team::Team;
use crate::support::{assert_has, wait_for_text, wait_until};

/// Commits what is in a folder, as a repository whose remote is `NAME.git` in the test's folder.
fn publish(sandbox: &TestSandbox, folder: &str) {
    let name = Path::new(folder).file_name().unwrap().display();
    sandbox.sh(&format!(
        "cd $SANDBOX/{folder}
        git init --quiet --initial-branch main
        git add -A
        git commit -qm 'Begin {name}'
        git clone --quiet --bare . $SANDBOX/{name}.git
        git remote add origin $SANDBOX/{name}.git
        git fetch --quiet origin"
    ));
}

/// Runs `relay` in another folder of the test's, however it ends.
fn relay_in(sandbox: &TestSandbox, folder: &str, arguments: &[&str]) -> CommandOutput {
    let mut command = sandbox.command(RELAY, arguments);
    command.current_dir(sandbox.path(folder));
    CommandOutput::of(command, "")
}

/// As [`TestSandbox::card`], typed in another folder.
#[track_caller]
fn card_in(sandbox: &TestSandbox, folder: &str, script: &str, more: &[&str]) -> String {
    let create = ["create", "Work", "--stage", "Next up", "--description", script];
    relay_in(sandbox, folder, &[&create, more, &["--field", "ref"]].concat()).succeeded("create")
}

#[track_caller]
fn files_on(sandbox: &TestSandbox, remote: &str) -> String {
    sandbox.sh(&format!("git -C ../{remote}.git ls-tree -r --name-only main")).replace('\n', " ")
}

#[test]
fn one_up_serves_three_repositories_and_a_card_waits_for_another_repositorys() {
    let sandbox = TestSandbox::new().with_a_remote();
    sandbox.add_tool("make");
    sandbox.write("api/Makefile", "test:\n\ttest -f api.txt\n");
    sandbox.write("api/api.txt", "");
    publish(&sandbox, "api");
    sandbox.write("mono/Makefile", "test:\n\tfalse\n");
    sandbox.write("mono/apps/web/Makefile", "check:\n\ttest -f page.txt -a -f made-by-set-up\n");
    sandbox.write("mono/apps/web/page.txt", "");
    publish(&sandbox, "mono");
    let mut first = up(&sandbox, &[]);

    let added = relay_in(&sandbox, "api", &["repo", "add"]).succeeded("add");
    for words in ["Added api to the board repo at", "Tests    make test", "`relay up` serves it"] {
        assert_has(&added, words);
    }
    let added = sandbox.ok(&["repo", "add", "../mono/apps/web", "--setup", "touch made-by-set-up"]);
    assert_has(&added, "Tests    make check");
    first.wait_for("The tests pass on api's origin/main");
    first.wait_for("The tests pass on web's origin/main");
    assert_has(&relay_in(&sandbox, "api", &["up"]).stderr, "Relay is already running in");

    let in_api = card_in(&sandbox, "api", "touch route.txt; finish", &[]);
    let in_web =
        card_in(&sandbox, "mono/apps/web", "touch form.txt; finish", &["--depends-on", &in_api]);
    sandbox.rests(&in_api, "Code:Review in_review");
    assert_eq!(sandbox.ok(&["card", &in_web, "--field", "stage"]), "Next up");
    assert_has(&sandbox.fails(&["checkout", &in_api]), "is in the repository api, and this clone");

    // Typed in an added clone, it starts the same board, and serves all three again.
    assert_eq!(first.stop(), Some(0));
    let mut command = sandbox.command(RELAY, &["up"]);
    command.current_dir(sandbox.path("api"));
    let mut second = sandbox.spawn_command(command);
    second.wait_for("is working for");
    sandbox.approve_and_land(&in_api);
    sandbox.approve_and_land(&in_web);
    assert_eq!(files_on(&sandbox, "api"), "Makefile api.txt route.txt");
    let in_the_folder = "apps/web/Makefile apps/web/form.txt apps/web/page.txt";
    assert_eq!(files_on(&sandbox, "mono"), format!("Makefile {in_the_folder}"));
    assert_eq!(files_on(&sandbox, "remote"), "shared.txt test.sh");
    let prompt = sandbox.read(&format!("shared/prompts/{in_web}-implement"));
    assert_has(&prompt, "about the folder `apps/web`");

    sandbox.ok(&["repo", "edit", "api", "--setup", "false"]);
    let blocked = card_in(&sandbox, "api", "finish", &[]);
    wait_for_text("the `setup_command` of the repository api", || sandbox.ok(&["why", &blocked]));
    sandbox.ok(&["archive", &blocked]);
    sandbox.ok(&["repo", "rm", "api"]);
    second.wait_for("No longer serving the repository api");
    wait_until("its commands go elsewhere", || relay_in(&sandbox, "api", &["board"]).code == 1);
    sandbox.sh("mv ../mono ../moved");
    second.wait_for("so the cards of web wait. It is no longer there");
    assert_has(&sandbox.ok(&["repo", "add", "../moved/apps/web"]), "`relay up` serves it");

    let removal = card_in(&sandbox, "moved", "cd ..; git rm -qr web; finish", &[]);
    sandbox.rests(&removal, "Code needs_input");
    assert_has(
        &sandbox.last_detail(&removal),
        "run in apps/web, and this commit has no such folder",
    );
}

/// A card's script that names a file in each place of its own, in `shared/files-OWN`. Once `other` has
/// done the same, it writes to `shared/REF.read` which of all the named files it can read.
fn script_that_reads(checkout: &str, own: &str, other: &str) -> String {
    format!(
        r#"
        touch mark $HOME/mark $RELAY_CACHE_DIR/mark
        object=$(git rev-parse HEAD | sed 's#..#&/#')
        printf '%s\n' $PWD/mark $HOME/mark $RELAY_CACHE_DIR/mark \
            $SANDBOX/{checkout}/.git/objects/$object > $SHARED/files-{own}
        until [ -s $SHARED/files-{other} ]; do sleep 0.02; done
        for file in $(cat $SHARED/files-*); do
            cat $file > /dev/null && echo $file
        done > $SHARED/$RELAY_REF.read
        relay needs-input $RELAY_REF Done"#
    )
}

#[test]
fn no_job_can_read_another_repository_even_in_a_folder_that_is_allowed() {
    let sandbox = TestSandbox::new();
    // The inner clone has the same name as the outer, and so would have the same cache.
    let inner = "repo/vendor/repo";
    sandbox.write("repo/.git/info/exclude", "/vendor\n");
    let in_the_outer = sandbox.write("repo/vendor/note.txt", "") + "\n";
    let in_the_inner = sandbox.write("repo/vendor/repo/inner.txt", "") + "\n";
    sandbox.write("shared/files-checkouts", format!("{in_the_outer}{in_the_inner}"));
    publish(&sandbox, inner);
    let _up = up(&sandbox, &["--allow-read", "$SANDBOX/repo", "--allow-read", "vendor/repo"]);
    let read_by = |card: &str| {
        sandbox.rests(card, "Code needs_input");
        sandbox.read(&format!("shared/{card}.read"))
    };

    // Until it is a repository of the board, the inner clone is only a folder that is allowed.
    let control = sandbox.card("Read", &script_that_reads("repo", "outer", "outer"));
    assert_has(&read_by(&control), &in_the_inner);

    sandbox.sh("rm $SHARED/files-outer");
    sandbox.ok(&["repo", "add", "vendor/repo", "--name", "inner", "--verify", "true"]);
    let outer_card = sandbox.card("Read", &script_that_reads("repo", "outer", "inner"));
    let inner_card = card_in(&sandbox, inner, &script_that_reads(inner, "inner", "outer"), &[]);
    assert_eq!(read_by(&outer_card), in_the_outer + &sandbox.read("shared/files-outer"));
    assert_eq!(read_by(&inner_card), in_the_inner + &sandbox.read("shared/files-inner"));
}

#[test]
fn a_new_board_is_for_the_clone_that_was_prepared_and_not_for_its_first_runners() {
    let team = Team::simple_with_a_remote();
    team.ok(&["init"]);
    team.write("stranger/stranger.txt", "");
    publish(&team, "stranger");
    let card = team.card("Add a file", "touch new.txt; finish");
    let mut other = team.spawn(&["start", "--name", "other", "--repo", "../stranger"]);
    other.wait_for("is not of one of the board's repositories, so it gets no work");
    wait_for_text("no_runner", || team.ok(&["why", &card]));
    assert!(!team.has_run_an_agent());

    let warning = "the board's only repository, which this clone is not of";
    assert_has(&relay_in(&team, "stranger", &["create", "Elsewhere"]).stderr, warning);
    assert_eq!(relay_in(&team, "repo", &["create", "Here"]).stderr, "");
    let _own = team.runner();
    team.rests(&card, "Code:Review in_review");
}

#[test]
fn a_board_that_knows_only_commits_takes_no_clone_that_lacks_them() {
    let team = Team::simple_with_a_remote();
    let begun = team.card("Begun", "");
    let check_in = json!({
        "runner": {"name": "earlier", "version": RUNNER_VERSION}, "capacity": {"exclusive": 1},
    });
    let job = team.api().post("/api/node-jobs/claim?wait=25", check_in).data();
    let head = team.sh("git rev-parse HEAD");
    let checkpoint = json!({
        "lease_token": job["lease_token"], "git_sha": head, "base_sha": head,
        "files": [], "truncated": false, "diff": "",
    });
    let path = format!("/api/node-jobs/{}/checkpoint", job["id"].as_str().unwrap());
    team.api().post(&path, checkpoint).data();
    team.ok(&["archive", &begun]);

    team.write("stranger/stranger.txt", "");
    publish(&team, "stranger");
    let card = team.card("Add a file", "touch new.txt; finish");
    let mut other = team.spawn(&["start", "--name", "other", "--repo", "../stranger"]);
    other.wait_for("is not of one of the board's repositories, so it gets no work");
    let _own = team.runner_in("new-machine");
    team.approve_and_land(&card);
    assert_has(&files_on(&team, "remote"), "new.txt");
}

#[test]
fn a_repository_that_has_moved_lands_only_at_its_new_remote() {
    let team = Team::simple_with_a_remote();
    team.ok(&["repo", "add", "--name", "app"]);
    let mut old = team.runner_in("old");
    team.sh(
        "git clone -q --bare ../remote.git ../new.git; git remote set-url origin $SANDBOX/new.git",
    );
    team.sh("git clone -q $SANDBOX/new.git ../new");
    wait_for_text("old", || team.ok(&["repo", "list"]));
    assert_has(&team.fails(&["repo", "add", "../new", "--name", "app"]), "If this is a fork");
    assert_has(&team.ok(&["repo", "add", "../new", "--name", "app", "--moved"]), "app is now at");
    old.wait_for("No longer serving the repository app");

    let card = team.card("Add a file", "touch new.txt; finish");
    wait_for_text("no_runner", || team.ok(&["why", &card]));
    let _new = team.runner();
    team.approve_and_land(&card);
    assert_has(&files_on(&team, "new"), "new.txt");
    assert_eq!(files_on(&team, "remote"), "shared.txt test.sh");
}

#[test]
fn folders_of_a_monorepo_take_turns_in_ship_and_keep_to_themselves() {
    let team = Team::simple_with_a_remote();
    team.sh("mkdir api web; touch api/a.js web/a.js; git add -A; git commit -qm Two; git push -q origin main");
    let slow = "[ ! -e $SHARED/armed ] || until [ -e $SHARED/go ]; do sleep 0.02; done";
    team.ok(&["repo", "add", "api", "--verify", slow]);
    team.ok(&["repo", "add", "web", "--verify", "true"]);
    let _runner = team.runner();
    let in_api = card_in(&team, "repo/api", "echo 1 > a.js; finish", &[]);
    team.rests(&in_api, "Code:Review in_review");
    let reads = format!("relay diff {in_api} > $SHARED/$RELAY_REF.read 2>&1");
    let in_web = card_in(&team, "repo/web", &format!("{reads}; touch ../api/b.js; finish"), &[]);
    let control = card_in(&team, "repo/api", &format!("{reads}; touch c.js; finish"), &[]);
    for card in [&in_web, &control] {
        team.rests(card, "Code:Review in_review");
    }
    assert_has(&team.read(&format!("shared/{in_web}.read")), "is in another repository");
    assert_has(&team.read(&format!("shared/{control}.read")), "+++ b/api/a.js");
    let leaves_its_folder = |card: &str| {
        let flags = team.api().get(&format!("/api/cards/{card}/evidence"))["flags"].take();
        flags.as_array().unwrap().iter().any(|flag| flag["kind"] == "outside_its_folder")
    };
    assert_eq!([leaves_its_folder(&in_web), leaves_its_folder(&control)], [true, false]);

    team.sh(
        "touch theirs $SHARED/armed; git add -A; git commit -qm Theirs; git push -q origin main",
    );
    team.ok(&["approve", &in_api]);
    team.ok(&["approve", &in_web]);
    wait_for_text("wip_full", || team.ok(&["why", &in_web]));
    team.sh("touch $SHARED/go");
    team.rests(&in_web, "Done ready");
}

#[test]
fn runners_get_only_their_own_repositories_and_a_card_with_no_runner_says_so() {
    let team = Team::simple_with_a_remote();
    team.ok(&["repo", "add", "--name", "app"]);
    for name in ["api", "docs", "stranger"] {
        team.write(&format!("{name}/{name}.txt"), "");
        publish(&team, name);
        team.allow_the_shared_folder(&team.path(name));
    }
    team.ok(&["repo", "add", "../api", "--verify", "test -f api.txt"]);
    team.ok(&["repo", "add", "../docs", "--verify", "test -f docs.txt"]);
    team.allow_the_shared_folder(&team.repo);
    let _both = team.spawn(&["start", "--name", "both", "--repo", ".", "--repo", "../api"]);
    let mut other = team.spawn(&["start", "--name", "other", "--repo", "../stranger"]);
    other.wait_for("is not of one of the board's repositories, so it gets no work");
    let refused = relay_in(&team, "stranger", &["create", "Lost"]);
    assert_has(&refused.stderr, "Name one with --repo: app, api, docs");

    let work = "touch new.txt; finish";
    let in_docs = card_in(&team, "repo", work, &["--repo", "docs"]);
    let cards = [card_in(&team, "repo", work, &[]), card_in(&team, "api", work, &[])];
    let runners_of = |card: &str| {
        let mut names: Vec<_> =
            team.attempts(card).iter().map(|one| one["runner"].clone()).collect();
        names.dedup();
        names
    };
    for card in &cards {
        team.rests(card, "Code:Review in_review");
        assert_eq!(runners_of(card), [json!("both")]);
    }
    assert_has(&wait_for_text("no_runner", || team.ok(&["why", &in_docs])), "docs");

    team.ok(&["repo", "add", "../stranger", "--verify", "test -f stranger.txt"]);
    other.wait_for("Serving the repository stranger");
    let card = card_in(&team, "stranger", work, &[]);
    team.rests(&card, "Code:Review in_review");
    assert_eq!(runners_of(&card), [json!("other")]);
    assert!(!team.path(&format!("shared/prompts/{in_docs}-implement")).exists());
}
