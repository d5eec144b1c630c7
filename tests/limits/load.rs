//! Large bodies take little memory, and leave nothing on disk but what the board has accepted.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use base64::Engine;
use relay::model::input::limits::{self, MIB};
use serde_json::json;

use crate::support::wait_until;

use crate::support::team::{ADMIN_KEY, Team};

const PEAK_MIB_MAX: u64 = 150;

/// Sends the head of a request.
fn begin(team: &Team, request: &str, key: &str, body_bytes: usize) -> TcpStream {
    let mut stream = TcpStream::connect(team.address()).unwrap();
    let head = format!(
        "{request} HTTP/1.1\r\nAuthorization: Bearer {key}\r\nContent-Length: {body_bytes}\r\n\r\n"
    );
    stream.write_all(head.as_bytes()).unwrap();
    stream
}

/// The status of the next reply, whose body is left unread.
fn status(stream: &TcpStream) -> String {
    let mut line = String::new();
    BufReader::new(stream).read_line(&mut line).unwrap();
    line.split(' ').nth(1).unwrap_or("no reply").to_owned()
}

/// How many files the daemon has open in its folder for temporary ones, with a name or not.
fn open_temporary_files(team: &Team) -> usize {
    let descriptors = std::fs::read_dir(format!("/proc/{}/fd", team.daemon.id())).unwrap();
    let targets = descriptors.flatten().filter_map(|entry| entry.path().read_link().ok());
    targets
        .filter(|target| target.parent().is_some_and(|folder| folder.ends_with("data/tmp")))
        .count()
}

fn stored_files(team: &Team) -> String {
    team.sh("
        cd ../data
        for file in blobs/* tmp/* tmp/.tmp*; do [ ! -f $file ] || echo $file; done")
}

fn attachment(bytes: &[u8]) -> String {
    let data = base64::prelude::BASE64_STANDARD.encode(bytes);
    format!(r#"{{"filename": "large.bin", "data_base64": "{data}"}}"#)
}

#[test]
fn ten_of_the_largest_uploads_and_downloads_at_once_take_little_memory() {
    let mut team = Team::simple();
    team.restart_the_daemon_under_ulimit("-v 600000");
    team.ok(&["create", "A card"]);

    let content = b"0123456789abcdef".repeat(limits::ATTACHMENT_BYTES / 16);
    let body = attachment(&content);
    std::thread::scope(|threads| {
        for _ in 0..10 {
            threads.spawn(|| {
                let mut upload =
                    begin(&team, "POST /api/cards/1/attachments", ADMIN_KEY, body.len());
                upload.write_all(body.as_bytes()).unwrap();
                assert_eq!(status(&upload), "201");
            });
        }
    });
    let downloads: Vec<_> = (1..=10)
        .map(|id| begin(&team, &format!("GET /api/attachments/{id}"), ADMIN_KEY, 0))
        .collect();
    assert!(downloads.iter().all(|download| status(download) == "200"));

    // No body is ever held whole, so the peak is far below the limit.
    let peak = team.daemon.peak_memory_mib();
    assert!(peak < PEAK_MIB_MAX / 2, "{peak} MiB");
    let digest = relay::model::text::digest(&content);
    assert_eq!(stored_files(&team), format!("blobs/{digest}"));
    assert!(std::fs::read(team.path(&format!("data/blobs/{digest}"))).unwrap() == content);
}

#[test]
fn ten_large_imports_at_once_take_the_memory_of_one() {
    let team = Team::simple();
    // The board parses all of it, and then refuses it for the stage, which keeps the test quick.
    let card = json!({"title": "Long", "description": "x".repeat(MIB / 2), "stage": "Unknown"});
    let body = json!({"cards": vec![card; 50]}).to_string();
    let import = || {
        let mut upload = begin(&team, "POST /api/import", ADMIN_KEY, body.len());
        upload.write_all(body.as_bytes()).unwrap();
        assert_eq!(status(&upload), "422");
    };
    import();
    let peak_of_one = team.daemon.peak_memory_mib();
    std::thread::scope(|threads| {
        for _ in 0..10 {
            threads.spawn(import);
        }
    });
    let peak = team.daemon.peak_memory_mib();
    assert!(peak < peak_of_one + 20, "{peak_of_one}, then {peak} MiB");
    assert!(peak < PEAK_MIB_MAX, "{peak_of_one}, then {peak} MiB");
}

#[test]
fn a_large_reply_waits_for_a_slow_reader_on_disk() {
    let team = Team::simple();
    team.ok(&["create", "A card"]);
    for _ in 0..8 {
        team.api().post("/api/cards/1/comments", json!({"body": "x".repeat(MIB)})).data();
    }
    // A body that the route never reads must not keep the reply from starting.
    let mut reader = begin(&team, "GET /api/cards/1", ADMIN_KEY, MIB);
    reader.write_all(&vec![b' '; MIB]).unwrap();
    assert_eq!(status(&reader), "200");
    assert_eq!(open_temporary_files(&team), 1);
    drop(reader);
    wait_until("the file is closed", || open_temporary_files(&team) == 0);
}

#[test]
fn a_broken_or_refused_upload_and_a_killed_daemon_leave_nothing_behind() {
    let mut team = Team::simple();
    team.ok(&["create", "A card"]);
    let body = attachment(&vec![7; MIB]);
    let send_half = |team: &Team| {
        let mut upload = begin(team, "POST /api/cards/1/attachments", ADMIN_KEY, body.len());
        upload.write_all(&body.as_bytes()[..body.len() / 2]).unwrap();
        wait_until("it is on disk", || open_temporary_files(team) == 1);
        upload
    };
    drop(send_half(&team));
    wait_until("the file is closed", || open_temporary_files(&team) == 0);

    let send = |path, body| team.api().call_with("POST", path, &[], body);
    send("/api/cards/9/attachments", body.clone()).refused(404, "not_found");
    send("/api/cards/1/attachments", body.replace("\"}", "!\"}")).refused(422, "invalid");
    assert_eq!(stored_files(&team), "");

    let _upload = send_half(&team);
    team.write("data/tmp/.tmpDraft", "A blob that was being written");
    team.restart_the_daemon();
    assert_eq!(stored_files(&team), "");
    assert_eq!(team.api().get("/api/cards/1")["attachments"], json!([]));
}

#[test]
fn bodies_without_the_right_key_cannot_fill_the_disk() {
    let team = Team::simple();
    let runner = team.ok(&["key", "create", "box", "--role", "runner", "--field", "key"]);
    for (request, key, expected) in [
        ("POST /api/cards", "unknown", "401"),
        ("POST /api/cards/1/attachments", runner.as_str(), "403"),
        ("POST /api/nothing", "unknown", "404"),
    ] {
        assert_eq!(status(&begin(&team, request, key, MIB)), expected, "before any body is sent");
    }

    let hook = team.json(&["trigger", "set", "hook", "--title", "Delivered"]);
    let large = json!({"padding": "x".repeat(100_000)}).to_string();
    let room = limits::KEYLESS_BODIES_BYTES / limits::JSON_BODY_BYTES;
    let stall = |_| {
        let mut stream = begin(&team, "POST /api/hooks/hook", "none", limits::JSON_BODY_BYTES);
        stream.write_all(large.as_bytes()).unwrap();
        stream
    };
    let stalled: Vec<_> = (0..room).map(stall).collect();
    wait_until("all are on disk", || open_temporary_files(&team) == room);
    team.api().deliver(&hook, "push", "1", &large).refused(503, "unavailable");
    team.api().deliver(&hook, "push", "2", "{}").data();
    team.api().post("/api/cards/1/comments", json!({"body": large})).data();

    drop(stalled);
    wait_until("there is room again", || {
        team.api().deliver(&hook, "push", "3", &large).status == 200
    });
}
