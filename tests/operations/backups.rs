//! Backups, daily copies and the export.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::json;

use crate::support::sandbox::TestSandbox;
use crate::support::team::{Team, built_in};
use crate::support::world::World;
use crate::support::{assert_has, wait_until};

#[test]
fn a_backup_taken_under_load_restores_whole_and_no_job_runs_twice() {
    let mut template = built_in("simple");
    template["settings"] = json!({"lease_shared_s": 8, "lease_exclusive_s": 8});
    let mut team = Team::serve(TestSandbox::new().with_a_remote(), template);
    team.add_tool("flock");
    let _first = team.runner_in("first");
    let reviewed = team.card("Reviewed", "echo Said in the log; echo new > b.txt; finish");
    team.rests(&reviewed, "Code:Review in_review");
    team.ok(&["attach", &reviewed, &team.write("notes.txt", "Attached")]);
    let script = "
        exec 9> $SHARED/lock
        flock -n 9 || touch $SHARED/twice
        hold work
        touch c.txt
        finish";
    let running = team.card("Running", script);
    team.wait_for_file("shared/work.reached");

    let made = AtomicUsize::new(0);
    let is_over = AtomicBool::new(false);
    let api = team.api();
    let acknowledged = std::thread::scope(|threads| {
        threads.spawn(|| {
            while !is_over.load(Ordering::SeqCst) {
                let card = api.post("/api/cards", json!({"title": "Load"})).data();
                let content = format!("{:0>8}", card["id"].to_string());
                let file = json!({"filename": "id", "data_base64": content});
                api.post(&format!("/api/cards/{}/attachments", card["id"]), file).data();
                made.fetch_add(1, Ordering::SeqCst);
            }
        });
        wait_until("there is load", || made.load(Ordering::SeqCst) > 20);
        let before = made.load(Ordering::SeqCst);
        let backup = team.relay(&["backup", "../backup.tar"]);
        is_over.store(true, Ordering::SeqCst);
        backup.succeeded("backup");
        before
    });
    let kept =
        |team: &Team| ["card", "logs", "diff", "runs"].map(|verb| team.json(&[verb, &reviewed]));
    let before = kept(&team);

    team.daemon.kill();
    team.sh("rm -r ../data");
    team.ok(&["restore-backup", "../backup.tar", "--data", "../data"]);
    team.restart_the_daemon();
    assert_eq!(kept(&team), before);
    team.ok(&["checkout", &reviewed]);
    assert_eq!(team.read("repo/b.txt"), "new\n");
    team.ok(&["export", "../export"]);
    assert_eq!(team.read("export/attachments/1-notes.txt"), "Attached");
    assert!(team.path("export/attachments").read_dir().unwrap().count() > acknowledged);

    let _second = team.runner_in("second");
    assert_eq!(team.json(&["why", &running])["verdict"], "board_paused");
    team.sh("rm $SHARED/work.reached");
    team.ok(&["resume"]);
    team.wait_for_file("shared/work.reached");
    team.write("shared/work.go", "");
    team.approve_and_land(&running);
    assert!(!team.path("shared/twice").exists());
    assert_eq!(team.history(&running).matches("implement:succeeded").count(), 1);
}

#[test]
fn neither_a_backup_nor_a_restore_overwrites_anything_or_takes_a_damaged_archive() {
    let team = Team::simple();
    team.fails(&["backup", "shared.txt"]);
    team.ok(&["backup", "../backup.tar"]);
    team.ok(&["backup", "../backup.tar", "--data", "../data"]);
    assert_has(&team.fails(&["restore-backup", "../backup.tar", "--data", "../data"]), "empty");
    team.sh("head -c 100000 ../backup.tar > ../cut.tar");
    for file in ["../cut.tar", "shared.txt"] {
        assert_has(
            &team.fails(&["restore-backup", file, "--data", "../new"]),
            "not a whole backup",
        );
        assert!(!team.path("new").exists());
    }
    team.ok(&["restore-backup", "../backup.tar", "--data", "../new"]);
    assert_eq!(team.read("repo/shared.txt"), "one\n");
}

#[test]
fn seven_daily_copies_are_kept_and_each_can_be_restored() {
    let world = World::new(&built_in("simple"));
    for _ in 0..20 {
        world.board().keep_a_daily_copy().unwrap();
        world.pass(Duration::from_secs(12 * 60 * 60));
    }
    let sandbox = TestSandbox::new();
    let folder = world.folder.path().join("backups");
    let days: Vec<_> = (18..25).map(|day| format!("daily-2027-01-{day}.db")).collect();
    assert_eq!(sandbox.sh(&format!("ls {}", folder.display())), days.join("\n"));
    let oldest = folder.join(&days[0]);
    let keys = sandbox.json(&["restore-backup", oldest.to_str().unwrap(), "--data", "../data"]);
    assert_eq!(keys[0]["name"], "Tester");
}

#[test]
fn the_export_can_be_read_without_relay() {
    let team = Team::simple();
    team.ok(&["create", "Keep <this> *plain*", "--description", "Some **Markdown**"]);
    team.ok(&["tasks", "add", "1", "--task", "First", "Its body"]);
    team.ok(&["comment", "1", "A remark"]);
    team.ok(&["create", "Put away"]);
    team.ok(&["archive", "2"]);
    team.ok(&["export", "../out"]);
    assert_has(&team.read("out/README.md"), "## Archived\n\n- [RLY-2](cards/RLY-2.md) Put away");
    for part in
        [r"# RLY-1: Keep \<this\> \*plain\*", "Some **Markdown**", "- [ ] First", "A remark"]
    {
        assert_has(&team.read("out/cards/RLY-1.md"), part);
    }
    assert_has(&team.read("out/cards/RLY-1.json"), r#""body": "Its body""#);
}
