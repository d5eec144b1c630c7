//! A tree that version 0.1 left, which was a plain worktree of the clone, opens whole.

use crate::support::team::Team;
use crate::support::wait_until;

/// Makes the card's tree again as that version made it, with a rebase stopped at a conflict, loose
/// files, the node's notes and a submodule with a branch of its own.
const AS_IN_VERSION_0_1: &str = r#"
    trees=$(dirname $(cat $SHARED/tree)); tree=$trees/RLY-1; name=relay-$(basename $trees)-RLY-1
    rm -rf $trees/work-1 $trees/.private $trees/.kept; git worktree prune
    git for-each-ref --format='delete %(refname)' refs/relay | git update-ref --stdin
    git worktree add -q $trees/$name rly-1-old; git worktree move $trees/$name $tree
    echo '{"RLY-1": {"slot": 1, "is_complete": true, "prepared_for": null, "retained_at": null}}' \
        > $(ls ~/.local/share/relay/runners/*/*/trees.json)
    echo theirs > shared.txt; git commit -qam Theirs
    cd $tree
    git submodule -q update --init; git -C vendor tag kept
    if git rebase -q main; then exit 1; fi
    echo loose > loose.txt
    notes=$(git rev-parse --git-dir)/relay/RLY-1/implement
    mkdir -p $notes; echo notes > $notes/scratch.md
"#;

#[test]
fn its_commits_loose_files_rebase_notes_and_submodule_are_all_there_for_the_next_job() {
    let team = Team::simple();
    team.sh("git config --global protocol.file.allow always
        git init -q ../library; git -C ../library commit -q --allow-empty -m Library
        git submodule -q add $SANDBOX/library vendor; git commit -qm Vendor");
    let script = "
        if told ANSWER; then
            (cat $RELAY_NODE_SCRATCH; git -C vendor tag) > shared.txt
            git add -A; git rebase --continue; relay outcome succeeded
        else
            echo card > shared.txt; git commit -qam Card; pwd > $SHARED/tree; relay needs-input $RELAY_REF Well?
        fi";
    let mut runner = team.runner();
    let card = team.card("Old", script);
    wait_until("its job has ended", || team.history(&card) == "implement:needs_input");
    runner.stop();
    team.sh(AS_IN_VERSION_0_1);

    let _runner = team.runner();
    team.ok(&["answer", &card, "Go on"]);
    team.approve_and_land(&card);
    assert_eq!(team.sh("cat shared.txt loose.txt"), "notes\nkept\nloose");
}

#[test]
fn a_tree_whose_git_folder_a_crash_left_half_there_is_filled_again() {
    let team = Team::simple();
    let mut runner = team.runner();
    let script = "[ -e $SHARED/first.reached ] || hold first; touch work.txt; finish";
    let card = team.card("Work", script);
    team.wait_for_file("shared/first.reached");
    runner.kill();
    let mut files = team.files_holding("home", "is_complete");
    files.retain(|file| file.ends_with("trees.json"));
    let text = std::fs::read(&files[0]).unwrap();
    let mut records: serde_json::Value = serde_json::from_slice(&text).unwrap();
    records["work-1"]["is_complete"] = false.into();
    std::fs::write(&files[0], records.to_string()).unwrap();
    team.sh("rm .git/worktrees/*-work-1/HEAD");

    let _runner = team.runner();
    team.rests(&card, "Code:Review in_review");
}
