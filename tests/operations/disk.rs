//! A disk that fills up, and a write-ahead log that must not fill it.

use std::sync::atomic::{AtomicBool, Ordering};

use relay::model::input::limits::MIB;
use serde_json::json;

use crate::support::team::Team;
use crate::support::{assert_has, wait_until};

fn write_a_mebibyte(team: &Team) {
    team.api().post("/api/cards/1/comments", json!({"body": "x".repeat(MIB)})).data();
}

fn wal_bytes(team: &Team) -> u64 {
    team.path("data/relay.db-wal").metadata().unwrap().len()
}

fn on_its_disk(team: &Team, command: &str) {
    team.sh(&format!(
        "nsenter -t {} -U -m --preserve-credentials sh -c '{command}'",
        team.daemon.id()
    ));
}

#[test]
fn on_a_full_disk_reads_go_on_nothing_acknowledged_is_lost_and_work_resumes() {
    let team = Team::on_a_disk_of("12m");
    let _runner = team.runner();
    let api = team.api();
    let card =
        team.card("Through it all", "echo once >> $SHARED/ran; hold work; touch b.txt; finish");
    team.wait_for_file("shared/work.reached");
    on_its_disk(&team, "yes > $SANDBOX/disk/filler || true");

    let comment = |number: usize| {
        api.post("/api/cards/1/comments", json!({"body": format!("{number} {}", "x".repeat(9000))}))
    };
    let kept = (0..).find(|number| comment(*number).status != 201).unwrap();
    assert_has(&comment(kept).refused(507, "disk_full"), "full");
    api.post(
        "/api/cards/1/attachments",
        json!({"filename": "a", "data_base64": "eHh4".repeat(5000)}),
    )
    .refused(507, "disk_full");
    team.write("shared/work.go", "");
    let comments = || {
        let card = api.get("/api/cards/1");
        let timeline = card["timeline"].as_array().unwrap();
        timeline.iter().filter(|entry| entry["kind"] == "comment").count()
    };
    assert_eq!(comments(), kept);
    assert_has(&team.doctor_says("disk", "fail", "free"), "Free some space");
    on_its_disk(&team, "relay backup $SANDBOX/backup.tar --data $SANDBOX/disk/data");

    on_its_disk(&team, "rm $SANDBOX/disk/filler; mount -o remount,size=2g $SANDBOX/disk");
    team.approve_and_land(&card);
    assert_eq!(comments(), kept);
    assert_eq!(team.read("shared/ran"), "once\n");
    for check in ["disk", "integrity"] {
        team.wait_until_doctor_passes(check);
    }
}

#[test]
fn the_wal_stays_under_its_limit_on_a_board_that_is_never_idle() {
    let team = Team::simple();
    let is_over = AtomicBool::new(false);
    team.ok(&["create", "Busy"]);
    let largest = std::thread::scope(|threads| {
        for api in [team.api(), team.api(), team.api()] {
            let is_over = &is_over;
            threads.spawn(move || {
                while !is_over.load(Ordering::Relaxed) {
                    api.get("/api/board");
                }
            });
        }
        let sizes = (0..80).map(|_| {
            write_a_mebibyte(&team);
            wal_bytes(&team)
        });
        // On a thread of its own, so that the readers are stopped even if a write fails.
        let largest = threads.spawn(move || sizes.max().unwrap()).join();
        is_over.store(true, Ordering::Relaxed);
        largest.unwrap()
    });
    assert!(largest < 64 * MIB as u64, "{largest}");
}

#[test]
fn doctor_finds_a_wal_that_another_program_holds_open() {
    let team = Team::simple();
    team.ok(&["create", "Busy"]);
    let reader = rusqlite::Connection::open(team.path("data/relay.db")).unwrap();
    reader.execute_batch("BEGIN; CREATE TEMP TABLE seen AS SELECT * FROM cards").unwrap();
    for _ in 0..65 {
        write_a_mebibyte(&team);
    }
    assert_has(&team.doctor_says("wal", "warn", "MB"), "Close any other program");
    drop(reader);
    wait_until("it has shrunk", || {
        team.ok(&["comment", "1", "A change"]);
        wal_bytes(&team) < 64 * MIB as u64
    });
    team.wait_until_doctor_passes("wal");
}
