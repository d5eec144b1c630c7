//! The `pull-request` template, with the real `gh` and the stand-in for GitHub.

use serde_json::json;

use crate::support::github::ci::Run;
use crate::support::github::pulls::Pull;
use crate::support::github::{Fault, GitHubStandIn};
use crate::support::sandbox::{Process, TestSandbox};
use crate::support::team::{Team, built_in};
use crate::support::{assert_has, wait_until};

const URL: &str = "http://github.localhost/acme/shop/pull/7001";

/// A board with one card, which ships through the stand-in.
struct Project {
    _runner: Process,
    team: Team,
    github: GitHubStandIn,
    card: String,
}

impl Project {
    fn start(max_rounds: u32) -> Project {
        Project::start_in(TestSandbox::new().with_a_remote(), max_rounds, "")
    }

    fn start_in(mut sandbox: TestSandbox, max_rounds: u32, base: &str) -> Project {
        let github = GitHubStandIn::start_for(&mut sandbox);
        Project::start_with(sandbox, github, max_rounds, base)
    }

    fn start_with(
        sandbox: TestSandbox,
        github: GitHubStandIn,
        max_rounds: u32,
        base: &str,
    ) -> Project {
        github.state().pulls.remote = Some(sandbox.path("remote.git"));
        let mut template = built_in("pull-request");
        let watch = &mut template["flows"][1]["nodes"][3];
        watch["success_check_interval"] = json!("1s");
        watch["run"] = json!(watch["run"].as_str().unwrap().replace('5', &max_rounds.to_string()));
        let team = Team::serve(sandbox, template);
        team.write("repo/.git/info/exclude", ".relay");
        team.write("repo/.relay/runner.json", r#"{"capacity": {"exclusive": 1}}"#);
        let card = team.card("Add a", "echo line >> a.txt; finish");
        team.ok(&["base", &card, base]);
        let project = Project { _runner: team.runner(), team, github, card };
        project.approve();
        project
    }

    /// Approves the card, and returns the commit that the pull request then waits with.
    fn approve(&self) -> String {
        self.team.rests(&self.card, "Code:Review in_review");
        self.team.ok(&["approve", &self.card]);
        wait_until("it waits for the merge", || {
            self.team.ok(&["why", &self.card]).contains("to be merged")
        });
        self.head()
    }

    fn head(&self) -> String {
        self.team.sh("git -C ../remote.git rev-parse rly-1-add-a")
    }

    fn change(&self, change: impl FnOnce(&mut Pull)) {
        change(&mut self.github.state().pulls.all[0]);
    }

    fn fail_in_ci(&self, commit: &str) {
        self.github.state().ci.runs.push(Run::new(commit, "failure", &[("lint", "failure")]));
    }

    /// Puts a commit on the remote's `main`, and leaves a clone at `../theirs`.
    fn land_something_else(&self, script: &str) {
        self.team.sh(&format!(
            "test -d ../theirs || git clone -q ../remote.git ../theirs
            cd ../theirs
            git switch -q main
            {script}
            git add -A; git commit -qm Theirs; git push -q"
        ));
    }

    fn wait_until_the_agent_is_told(&self, words: &str) {
        wait_until("the agent has been told", || {
            self.team.read("shared/prompts/RLY-1-implement").contains(words)
        });
    }
}

#[test]
fn one_pull_request_goes_through_red_ci_a_requested_change_and_a_merge() {
    let project = Project::start(5);
    let Project { team, card, github, .. } = &project;
    let first = project.head();
    team.rests(&team.card("Meanwhile", "touch b.txt; finish"), "Code:Review in_review");
    github.state().fault = Some(Fault::ServerError(502));
    wait_until("it says why it waits", || team.ok(&["why", card]).contains("status 502"));
    assert!(team.history(card).ends_with("open:succeeded watch:none"));

    team.sh("touch theirs.txt; git add -A; git commit -qm Theirs; git push -q origin main");
    let output = format!("Signed in with ghp_{}\nTrailing space", "A1".repeat(18));
    let red = Run { output, ..Run::new(&first, "failure", &[("lint", "failure")]) };
    github.state().ci.runs.push(red);
    github.state().fault = None;
    project.wait_until_the_agent_is_told("Signed in with [masked]\nTrailing space");
    project.approve();
    team.assert_not_stored("data", "ghp_A1", "Trailing space");
    github.state().roles.insert("kim".to_owned(), "write");
    project.change(|pull| pull.reviews.push(("kim", "CHANGES_REQUESTED", "Say more")));
    project.wait_until_the_agent_is_told("kim asks for changes: Say more\n- a.txt:1: Too short");
    team.rests(card, "Code:Review in_review");
    team.ok(&["approve", card]);
    wait_until("it waits for kim", || team.ok(&["why", card]).contains("another review"));

    let merged = team.sh("
        git fetch -q origin
        git merge -q --squash origin/rly-1-add-a > /dev/null
        git commit -qm Merged
        git push -q origin main
        git rev-parse HEAD");
    project.change(|pull| pull.merged_as = Some(merged.clone()));
    let done = team.rests(card, "Done ready");
    assert_eq!(done["landed_sha"], merged);
    assert_eq!(done["pr_url"], URL);
    assert_eq!(team.sh("cat a.txt"), "line\nline\nline");
    let state = github.state();
    let [pull] = &state.pulls.all[..] else { panic!("there is not one pull request") };
    assert_eq!([&pull.branch, &pull.base, &pull.title], ["rly-1-add-a", "main", "RLY-1 Add a"]);
}

#[test]
fn a_conflict_goes_back_to_the_agent_with_its_files() {
    let project = Project::start(5);
    project.land_something_else("echo other > a.txt");
    project.change(|pull| pull.merge_state = "dirty");
    project.wait_until_the_agent_is_told("The card conflicts with origin/main in: a.txt.");
}

#[test]
fn a_clean_merge_of_the_base_keeps_the_approval_and_one_that_adds_more_does_not() {
    let project = Project::start(5);
    let Project { team, card, .. } = &project;
    let approved = team.json(&["card", card])["approved_sha"].clone();
    let update_the_branch = |file: &str, how: &str| {
        project.land_something_else(&format!("touch {file}"));
        team.sh(&format!("cd ../theirs; git switch -q rly-1-add-a; {how}; git push -qf"));
    };
    for (file, how) in
        [("one.txt", "git merge -q --no-edit main"), ("two.txt", "git rebase -q main")]
    {
        update_the_branch(file, how);
        let head = project.head();
        wait_until("it has taken that in", || team.json(&["card", card])["git_sha"] == head);
        assert_eq!(team.json(&["card", card])["approved_sha"], approved, "{how}");
        assert!(team.history(card).ends_with("open:succeeded watch:none"), "{how}");
    }
    assert_has(&team.ok(&["card", card]), "so the approval stands");

    let merge_with_more =
        "git merge -q --no-commit main; touch more.txt; git add -A; git commit -qm Merge";
    update_the_branch("three.txt", merge_with_more);
    project.wait_until_the_agent_is_told("Someone added commits");
    project.approve();

    // These leave the same files as a clean merge, but both would land.
    let commit_and_revert = "git fetch -q; git reset -q --hard @{u}
        touch key.txt; git add -A; git commit -qm Key; git revert --no-edit HEAD
        git merge -q --no-edit main";
    update_the_branch("four.txt", commit_and_revert);
    team.rests(card, "Code:Review in_review");
}

#[test]
fn calls_for_a_github_enterprise_remote_go_to_its_host() {
    let mut sandbox = TestSandbox::new().with_a_remote();
    let github = GitHubStandIn::start_for(&mut sandbox);
    github.answer_for_any_host(&mut sandbox);
    // git runs this in place of ssh, with the host and then a line such as `git-upload-pack 'PATH'`.
    let ssh = sandbox.write("ssh.sh", "verb=${2%% *}; exec git ${verb#git-} ${0%/*}/remote.git");
    sandbox.sh(&format!(
        "git config core.sshCommand 'sh {ssh}'
        git config ssh.variant simple
        git remote set-url origin git@git.acme.example:acme/shop.git"
    ));
    let project = Project::start_with(sandbox, github, 5, "");
    let requests = project.github.state().requests.clone();
    assert!(requests.iter().any(|request| request.method == "POST" && request.status == 201));
    for request in requests {
        assert_eq!(request.host, "git.acme.example");
        assert!(request.path.starts_with("/api/v3/repos/acme/shop/"), "{request:?}");
    }
}

#[test]
fn a_closed_pull_request_and_too_many_rounds_each_ask_a_person() {
    let project = Project::start(1);
    let team = &project.team;
    let card = &project.card;
    project.fail_in_ci(&project.head());
    let second = project.approve();
    project.fail_in_ci(&second);
    team.rests(card, "Ship needs_input");
    assert_has(&team.last_detail(card), "has come back 1 time");
    team.ok(&["retry", card]);
    project.approve();

    project.change(|pull| pull.is_closed = true);
    team.rests(card, "Ship needs_input");
    assert_has(&team.last_detail(card), "was closed without a merge");
}

#[test]
fn a_reviewers_own_commit_is_taken_in_and_never_overwritten() {
    let project = Project::start(5);
    let team = &project.team;
    team.sh("
        git clone -q -b rly-1-add-a ../remote.git ../theirs
        cd ../theirs
        touch theirs.txt
        git add -A; git commit -qm Theirs --author 'Person <person@example.com>'
        git push -q");
    project.wait_until_the_agent_is_told("Someone added commits");
    project.approve();
    assert_has(&team.sh("git -C ../remote.git ls-tree rly-1-add-a"), "theirs.txt");
}

#[test]
fn the_body_has_the_evidence_of_the_latest_round_and_keeps_what_people_wrote() {
    let project = Project::start(5);
    let body = || project.github.state().pulls.all[0].body.clone();
    let first = body();
    assert_has(&first, "### Evidence: no warnings");
    assert_has(&first, "1 file, +1 −0");
    assert!(first.ends_with("\n\necho line >> a.txt; finish"), "{first}");

    project.change(|pull| pull.body = format!("Ready soon.\r\n{first}"));
    project.fail_in_ci(&project.head());
    project.wait_until_the_agent_is_told("Trailing space");
    project.approve();
    let second = body();
    assert_has(&second, "1 file, +2 −0");
    assert!(second.starts_with("Ready soon.\n") && second.ends_with("; finish"), "{second}");
    assert_eq!(second.matches("### Evidence").count(), 1);
}

#[test]
fn a_hotfix_goes_by_a_pull_request_to_its_release_branch_alone() {
    let sandbox = TestSandbox::new().with_a_remote().with_a_release_branch();
    let project = Project::start_in(sandbox, 5, "release/2.2");
    let Project { team, card, .. } = &project;
    assert_eq!(project.github.state().pulls.all[0].base, "release/2.2");
    let own = team.sh("git -C ../remote.git log --format=%s release/2.2..rly-1-add-a");
    assert_eq!(own, "Work of implement");

    project.change(|pull| pull.base = "main".to_owned());
    team.rests(card, "Ship needs_input");
    assert_has(&team.ok(&["why", card]), "is for main, and the card's base is release/2.2");

    let head = project.head();
    team.sh(&format!("git -C ../remote.git update-ref refs/heads/release/2.2 {head}"));
    project.change(|pull| {
        pull.base = "release/2.2".to_owned();
        pull.merged_as = Some(head.clone());
    });
    team.ok(&["retry", card]);
    assert_eq!(team.rests(card, "Done ready")["landed_sha"], head);
    assert_eq!(team.files_on_the_remote(), "newer.txt\nshared.txt\ntest.sh");
}

#[test]
fn a_rewound_card_gets_another_pull_request_and_the_first_is_closed() {
    let project = Project::start(5);
    let Project { team, card, github, .. } = &project;
    let first = project.head();
    // A rewind is refused for the moment that each look at the pull request takes.
    wait_until("it is rewound", || {
        team.relay(&["rewind", card, "--to", "start"]).stdout.contains("Rewound")
    });
    assert_has(&team.ok(&["card", card]), &format!("Do not merge {URL}"));
    assert_eq!(project.approve(), first);
    assert_eq!(team.sh("git -C ../remote.git show rly-1-add-a-v2:a.txt"), "line");
    let state = github.state();
    let pulls: Vec<_> =
        state.pulls.all.iter().map(|pull| (&*pull.branch, pull.is_closed)).collect();
    assert_eq!(pulls, [("rly-1-add-a", true), ("rly-1-add-a-v2", false)]);
}
