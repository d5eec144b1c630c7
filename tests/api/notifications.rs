//! What receivers are sent, and what happens when they do not take it.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::support::sandbox::loopback;
use crate::support::team::Team;
use crate::support::web::Receiver;
use crate::support::{assert_has, wait_for_text};

fn put_in_review(team: &Team, title: &str) {
    team.ok(&["create", title, "--stage", "Code:Review"]);
}

#[test]
fn messages_outlast_a_restart_a_receiver_that_is_down_and_a_429_and_keep_their_order() {
    let mut team = Team::simple();
    let other = Receiver::answering(&[]);
    let address = loopback().replace(":0", ":18080");
    let channel =
        team.json(&["notify", "add", "team", "webhook", &format!("http://{address}/secret-path")]);
    team.ok(&["notify", "add", "other", "slack", &other.url]);
    put_in_review(&team, "First");
    put_in_review(&team, "Second");
    other.wait_for(2);
    let listed =
        wait_for_text("2 waiting, 0 given up. It does not answer", || team.ok(&["notify", "list"]));
    assert!(!listed.contains("secret-path"));
    assert!(!team.daemon.output().contains("secret-path"));

    team.daemon.kill();
    let receiver = Receiver::at(&address, &["429|Retry-After: 6"]);
    team.restart_the_daemon();
    let tries = receiver.wait_for(3);
    assert_eq!(
        tries.iter().map(|sent| sent.json()["title"].clone()).collect::<Vec<_>>(),
        ["First", "First", "Second"]
    );
    assert_eq!(tries[0].body, tries[1].body);
    assert!(
        tries[1].at - tries[0].at >= Duration::from_secs(6),
        "it tried again before it was allowed to"
    );

    team.add_tool("openssl");
    let signature = team.sh(&format!(
        "openssl dgst -r -sha256 -hmac {} {}",
        channel["secret"],
        team.write("body", &tries[2].body)
    ));
    assert_eq!(tries[2].headers["x-hub-signature-256"], format!("sha256={}", &signature[..64]));
}

#[test]
fn a_message_that_is_refused_for_good_does_not_hold_up_the_next() {
    let team = Team::simple();
    let receiver = Receiver::answering(&[r#"429||{"retry_after": 2.5}"#, "400"]);
    team.ok(&["notify", "add", "team", "discord", &receiver.url]);
    put_in_review(&team, "First");
    put_in_review(&team, "Second");
    let tries = receiver.wait_for(3);
    assert!(
        tries[1].at - tries[0].at >= Duration::from_millis(2500),
        "it tried again before it was allowed to"
    );
    assert_has(&tries[2].body, "Second");
    assert_eq!(team.json(&["notify", "list"])[0]["given_up"], 1);
}

#[test]
fn a_url_that_is_gone_is_left_alone_until_a_person_mends_it() {
    let team = Team::simple();
    let deleted = Receiver::answering(&["404"]);
    let archived = Receiver::answering(&["410"]);
    team.ok(&["notify", "add", "deleted", "discord", &deleted.url]);
    team.ok(&["notify", "add", "archived", "slack", &archived.url]);
    put_in_review(&team, "First");
    put_in_review(&team, "Second");
    for status in ["404 Not Found", "410 Gone"] {
        let trouble = format!("2 waiting, 0 given up. It answered {status}. Sending has stopped.");
        wait_for_text(&trouble, || team.ok(&["notify", "list"]));
    }

    let replacement = Receiver::answering(&[]);
    team.ok(&["notify", "set", "deleted", "discord", &replacement.url]);
    assert_has(&replacement.wait_for(2)[0].body, "First");
    assert_eq!(deleted.wait_for(1).len(), 1);
    assert_eq!(archived.wait_for(1).len(), 1);
}

#[test]
fn a_date_in_retry_after_is_waited_for() {
    let team = Team::simple();
    let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
    let receiver = Receiver::answering(&[&format!("503|Retry-After: {date}")]);
    team.ok(&["notify", "add", "team", "slack", &receiver.url]);
    put_in_review(&team, "First");
    wait_for_text("It answered 503", || team.ok(&["notify", "list"]));
    let database = rusqlite::Connection::open(team.path("data/relay.db")).unwrap();
    let query = "SELECT (next_at - created_at) / 60000 FROM notifications";
    let minutes: i64 = database.query_row(query, [], |row| row.get(0)).unwrap();
    assert!((55..=60).contains(&minutes), "the next try is in {minutes} minutes");
}

#[test]
fn each_service_gets_its_own_format_within_its_limits_and_nobody_is_mentioned() {
    let team = Team::simple();
    let slack = Receiver::answering(&[]);
    let discord = Receiver::answering(&[]);
    let ntfy = Receiver::answering(&[]);
    team.ok(&["notify", "add", "slack", "slack", &slack.url]);
    let thread = format!("{}/1/token?thread_id=5", discord.url);
    team.ok(&["notify", "add", "discord", "discord", &thread]);
    let topic = format!("{}/topic", ntfy.url);
    team.ok(&["notify", "add", "ntfy", "ntfy", &topic, "--secret", "tk_example"]);
    let title = "<!channel> @everyone <@U1> [a](https://b.example) & é";
    team.ok(&["create", title, "--stage", "Code"]);
    team.ok(&["needs-input", "1", &"🙂<".repeat(5000)]);

    let text = slack.wait_for(1)[0].json()["text"].as_str().unwrap().to_owned();
    let heading = "RLY-1 needs input: &lt;!channel&gt; @\u{200b}everyone &lt;@\u{200b}U1&gt; \
                   [a](https://b.example) &amp; é\n";
    assert!(text.starts_with(heading), "{text}");
    assert!(text.ends_with(&format!("\n<{}/cards/RLY-1>", team.url)));
    assert_eq!(text.matches('<').count(), 1);
    assert!(text.len() <= 4000);

    let sent = &discord.wait_for(1)[0];
    let content = sent.json()["content"].as_str().unwrap().to_owned();
    assert_eq!(sent.target.as_str(), "/1/token?thread_id=5&wait=true");
    assert_eq!(sent.json()["allowed_mentions"], json!({"parse": []}));
    assert!(content.encode_utf16().count() <= 2000, "{content}");
    assert!(content.contains("\\[a\\]("), "{content}");
    assert!(!content.contains("@everyone"), "{content}");

    let sent = &ntfy.wait_for(1)[0];
    let query: BTreeMap<_, _> =
        form_urlencoded::parse(sent.target.strip_prefix("/topic?").unwrap().as_bytes()).collect();
    assert!(query["title"].ends_with("& é"));
    assert!(query["click"].ends_with("/cards/RLY-1"));
    assert!(sent.body.starts_with("It asks: 🙂<"));
    assert!(sent.body.len() <= 4096);
    assert_eq!(sent.headers["authorization"], "Bearer tk_example");
}
