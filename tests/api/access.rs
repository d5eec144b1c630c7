//! What each kind of key may do, and for how long.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{check_in, claim_a_job, job_path, new_card};
use crate::support::assert_has;
use crate::support::team::{ADMIN_KEY, Team};

/// Who may use each route: nobody with no key (`-`), a job, a runner, a member, an admin.
/// Written out by hand, so that a change in the route table cannot pass unnoticed.
const WHO_MAY: &str = "
    -jrma GET    /install
    -jrma GET    /api/scaffold
    -jrma GET    /api/scaffold/{*path}
    -jrma GET    /api/time
    rma   GET    /api/setup
    rma   POST   /api/setup/steps/{step}
    rma   GET    /api/doctor
    a     GET    /api/backup
    a     POST   /api/backup/kept
    ma    GET    /map
    ma    GET    /flows
    ma    GET    /flows/{key}
    ma    POST   /flows/{key}
    ma    GET    /insights
    ma    GET    /api/flows/{key}/metrics
    ma    GET    /api/flows/{key}/audit
    ma    GET    /api/flows/{key}/versions
    ma    GET    /api/flows/{key}/versions/{id}
    jrma  GET    /api/story-map
    ma    PATCH  /api/story-map/view
    ma    POST   /api/story-map/{kind}
    ma    PATCH  /api/story-map/{kind}/{id}
    ma    DELETE /api/story-map/{kind}/{id}
    ma    POST   /api/cards/{ref}/map
    ma    POST   /api/cards/{ref}/revert
    ma    GET    /api/cards/{ref}/tries
    ma    POST   /api/cards/{ref}/tries
    ma    POST   /api/cards/{ref}/tries/stop
    ma    POST   /api/cards/{ref}/pick
    ma    GET    /cards/{ref}/tries
    ma    GET    /api/cards/{ref}/restack/logs
    ma    GET    /cards/{ref}/restack
    ra    POST   /api/node-jobs/git-revert
    jrma  GET    /api/repos
    a     POST   /api/repos
    a     PATCH  /api/repos/{repo}
    a     DELETE /api/repos/{repo}
    jrma  POST   /api/clones/identify
    ra    POST   /api/clones/recognise
    jrma  GET    /api/rules
    ma    POST   /api/rules
    ma    DELETE /api/rules/{id}
    ma    GET    /api/triggers
    a     PUT    /api/triggers/{name}
    a     DELETE /api/triggers/{name}
    a     POST   /api/triggers/{name}/fire
    -jrma POST   /api/hooks/{name}
    ma    GET    /api/channels
    a     PUT    /api/channels/{name}
    a     DELETE /api/channels/{name}
    a     POST   /api/channels/{name}/test
    jrma  GET    /metrics
    -jrma GET    /api/openapi.json
    ma    GET    /api/budget
    ma    POST   /api/import
    -jrma GET    /api/version
    ma    GET    /
    ma    GET    /inbox
    ma    GET    /search
    ma    GET    /cards/{ref}
    ma    GET    /cards/{ref}/run
    ma    GET    /cards/{ref}/review
    ma    GET    /runners
    ma    GET    /settings
    jrma  GET    /api/changes
    -jrma POST   /api/sessions
    ma    DELETE /api/sessions
    ma    POST   /api/links
    a     GET    /api/links
    a     DELETE /api/links/{id}
    a     POST   /api/users
    a     DELETE /api/users/{name}
    -jrma GET    /healthz
    -jrma GET    /assets/{name}
    -jrma GET    /join/{token}
    -jrma POST   /api/sign-in
    jrma  GET    /api/me
    jrma  GET    /api/board
    jrma  GET    /api/inbox
    jrma  GET    /api/stoppage
    jrma  GET    /api/stages
    jrma  GET    /api/harnesses
    jrma  GET    /api/cards
    jrma  GET    /api/cards/{ref}
    ma    GET    /cards/{ref}/history/{id}
    jrma  GET    /api/cards/{ref}/history
    jrma  GET    /api/cards/{ref}/history/{id}
    ma    POST   /api/cards/{ref}/history/{id}/restore
    ma    POST   /api/uploads
    jrma  GET    /api/cards/{ref}/tasks
    jrma  GET    /api/cards/{ref}/tasks/{id}
    jrma  GET    /api/cards/{ref}/runs
    jrma  GET    /api/cards/{ref}/diagnosis
    jrma  GET    /api/cards/{ref}/diff
    jrma  GET    /api/cards/{ref}/evidence
    jrma  GET    /api/cards/{ref}/evidence/{experiment}
    ma    GET    /cards/{ref}/evidence/{experiment}
    jrma  GET    /api/cards/{ref}/logs
    jrma  GET    /api/cards/{ref}/checkpoint
    jrma  GET    /api/cards/{ref}/checkpoint/bundle
    jrma  GET    /api/cards/{ref}/patches/{name}
    ma    GET    /api/cards/{ref}/draft-comments
    ma    PUT    /api/cards/{ref}/draft-comments
    j     PUT    /api/review-comments/{id}/reply
    ra    POST   /api/node-jobs/{id}/patch
    ra    POST   /api/node-jobs/{id}/contents
    ra    POST   /api/node-jobs/{id}/commits-so-far
    ma    PUT    /api/cards/{ref}/viewed-files
    ma    PUT    /api/me/diff-options
    ma    GET    /cards/{ref}/steps/{id}
    ma    GET    /cards/{ref}/diff/bodies
    ma    GET    /cards/{ref}/diff/blocks
    ma    GET    /cards/{ref}/diff/context
    ma    GET    /cards/{ref}/diff/image
    ma    POST   /api/cards/{ref}/steer
    ma    POST   /api/cards/{ref}/release-worktree
    ma    GET    /api/cards/{ref}/preview
    ma    POST   /api/cards/{ref}/preview
    ma    POST   /api/cards/{ref}/preview/stop
    ma    GET    /api/cards/{ref}/preview/logs
    ma    GET    /api/cards/{ref}/terminal
    ma    POST   /api/cards/{ref}/terminal
    ma    POST   /api/cards/{ref}/terminal/stop
    ma    POST   /api/cards/{ref}/hand-back
    ra    POST   /api/node-jobs/{id}/preview
    ma    GET    /api/cards/{ref}/talk
    ma    POST   /api/cards/{ref}/talk
    ma    GET    /api/talk/turns/{id}
    ma    POST   /api/talk/turns/{id}/stop
    ma    GET    /api/flows/{key}/preflight
    ra    POST   /api/talk/turns/{id}/events
    ra    POST   /api/talk/turns/{id}/outcome
    ra    POST   /api/talk/turns/{id}/spend
    ra    POST   /api/node-jobs/{id}/bundle
    jrma  GET    /api/attachments/{id}
    ma    DELETE /api/attachments/{id}
    jma   POST   /api/cards
    jma   PATCH  /api/cards/{ref}
    jma   POST   /api/cards/{ref}/comments
    jma   POST   /api/cards/{ref}/attachments
    jma   POST   /api/cards/{ref}/needs-input
    jma   POST   /api/cards/{ref}/tasks
    jma   PATCH  /api/cards/{ref}/tasks/{id}
    jma   DELETE /api/cards/{ref}/tasks/{id}
    jma   PATCH  /api/cards/{ref}/sub-tasks/{id}
    jma   POST   /api/cards/{ref}/cancel
    jma   POST   /api/runs/{id}/cancel
    ma    POST   /api/cards/{ref}/answer
    ma    POST   /api/cards/{ref}/move
    ma    POST   /api/cards/{ref}/approve
    ma    POST   /api/cards/{ref}/acknowledge
    ma    POST   /api/cards/{ref}/reject
    ma    POST   /api/cards/{ref}/archive
    ma    POST   /api/cards/{ref}/restore
    ma    POST   /api/cards/{ref}/retry
    ma    POST   /api/cards/{ref}/rewind
    ma    POST   /api/cards/{ref}/advance
    ma    POST   /api/runs/{id}/retry
    ma    POST   /api/runs/{id}/advance
    ma    POST   /api/board/restart-stalled
    ma    POST   /api/board/pause
    ma    POST   /api/board/resume
    ma    GET    /api/runners
    a     DELETE /api/runners/{name}
    ma    GET    /api/queue
    ma    GET    /api/flows
    ma    GET    /api/flows/{key}
    ma    GET    /api/agents
    ma    GET    /api/settings
    ma    GET    /api/template
    ra    POST   /api/node-jobs/claim
    ra    POST   /api/node-jobs/heartbeat
    ra    POST   /api/node-jobs/salvage
    ra    POST   /api/node-jobs/alarm
    ra    POST   /api/issue-syncs/claim
    ra    POST   /api/issue-syncs/{name}/report
    ra    GET    /api/commands
    ra    POST   /api/node-jobs/{id}/outcome
    ra    POST   /api/node-jobs/{id}/spend
    ra    POST   /api/node-jobs/{id}/branch
    ra    POST   /api/node-jobs/{id}/logs
    ra    POST   /api/node-jobs/{id}/checkpoint
    a     GET    /api/keys
    a     POST   /api/keys
    a     DELETE /api/keys/{id}
    a     PUT    /api/flows/{key}
    a     DELETE /api/flows/{key}
    a     POST   /api/stages
    a     PATCH  /api/stages/{stage}
    a     DELETE /api/stages/{stage}
    a     PUT    /api/agents/{name}
    a     DELETE /api/agents/{name}
    a     PUT    /api/harnesses/{key}
    a     DELETE /api/harnesses/{key}
    a     PATCH  /api/settings
    a     PUT    /api/template
";

#[test]
fn every_route_answers_only_the_roles_that_it_is_for() {
    let rows: Vec<Vec<&str>> =
        WHO_MAY.trim().lines().map(|row| row.split_whitespace().collect()).collect();
    let listed: BTreeSet<_> = rows.iter().map(|row| (row[1], row[2])).collect();
    assert_eq!(listed, relay::server::routes().map(|route| (route.method, route.path)).collect());

    let team = Team::simple();
    let admin = team.api();
    let key = |role: &str| admin.post("/api/keys", json!({"name": role, "role": role})).data();
    let revoked = key("admin");
    admin.call("DELETE", &format!("/api/keys/{}", revoked["id"]), &Value::Null).data();
    let callers = [
        ('-', Value::Null),
        ('-', json!("not-a-key")),
        ('-', revoked["key"].clone()),
        ('j', claim_a_job(&admin)["job_token"].clone()),
        ('r', key("runner")["key"].clone()),
        ('m', key("member")["key"].clone()),
        ('a', key("admin")["key"].clone()),
    ];
    for row in &rows {
        // What it names does not exist, so a call that is let in changes nothing for the next.
        let path: Vec<_> = row[2]
            .split('/')
            .map(|part| if part.starts_with('{') { "999" } else { part })
            .collect();
        for (who, key) in &callers {
            let reply = admin.with_key(key).call(row[1], &path.join("/"), &Value::Null);
            let what = format!("{who} {row:?} gave {} {}", reply.status, reply.body);
            match (row[0].contains(*who), who) {
                (true, _) if row[2] == "/join/{token}" => {
                    assert_has(reply.body.as_str().unwrap(), "used or has expired")
                }
                (true, _) => assert!(
                    ![401, 403, 405].contains(&reply.status) && reply.status < 500,
                    "{what}"
                ),
                (false, '-') => assert_eq!(reply.status, 401, "{what}"),
                (false, _) => assert_eq!(reply.status, 403, "{what}"),
            }
        }
    }
}

#[test]
fn a_job_token_writes_only_the_text_of_its_own_card() {
    let team = Team::simple();
    let admin = team.api();
    let job = claim_a_job(&team.api());
    let agent = admin.with_key(&job["job_token"]);
    let other = new_card(&admin, "Backlog");
    let fields = json!({"spec": "A spec", "branch": "mine", "pr_url": "https://example.com/1"});
    let card = agent.patch("/api/cards/1", fields).data();
    let last_entry = card["timeline"].as_array().unwrap().last().unwrap();
    assert_eq!(last_entry["author"]["type"], "agent");

    for patch in [
        json!({"status": "in_review"}),
        json!({"owners": []}),
        json!({"depends_on": []}),
        json!({"branch": "other"}),
        json!({"pr_url": null}),
    ] {
        agent.patch("/api/cards/1", patch).refused(403, "forbidden");
    }
    agent.patch("/api/cards/1", json!({"approved_sha": "a".repeat(40)})).refused(422, "invalid");
    agent
        .patch(&format!("/api/cards/{other}"), json!({"title": "Mine now"}))
        .refused(403, "forbidden");
    for (verb, body) in [
        ("comments", json!({"body": "Hello"})),
        ("tasks", json!({"tasks": [{"title": "Do"}]})),
        ("attachments", json!({"filename": "a", "data_base64": ""})),
        ("needs-input", json!({"question": "Why?"})),
        ("cancel", json!({})),
    ] {
        agent.post(&format!("/api/cards/{other}/{verb}"), body).refused(403, "forbidden");
    }
    new_card(&agent, "Backlog");
    agent
        .post("/api/cards", json!({"title": "More work", "stage": "Next up"}))
        .refused(403, "forbidden");
    team.ok(&["move", &other, "Done"]);
    team.ok(&["move", "3", "Done"]);
    team.ok(&["stage", "rm", "Backlog"]);
    agent
        .post("/api/cards", json!({"title": "Now a flow pulls from the first stage"}))
        .refused(403, "forbidden");
}

#[test]
fn a_job_token_dies_with_its_attempt() {
    let team = Team::simple();
    let admin = team.api();
    let job = claim_a_job(&team.api());
    let agent = admin.with_key(&job["job_token"]);
    agent.get("/api/board");
    admin
        .post(
            &job_path(&job, "outcome"),
            json!({"lease_token": job["lease_token"], "outcome": "failed"}),
        )
        .data();
    agent.call("GET", "/api/board", &Value::Null).refused(401, "unauthorized");
}

#[test]
fn a_key_that_was_in_use_reads_nothing_once_it_is_revoked() {
    let team = Team::simple();
    let key = team.json(&["key", "create", "Other", "--role", "admin"]);
    let read = || team.api().with_key(&key["key"]).call("GET", "/api/keys", &Value::Null);
    read().data();
    team.ok(&["key", "revoke", "Other"]);
    read().refused(401, "unauthorized");
}

#[test]
fn revoking_a_key_ends_its_open_poll() {
    let team = Team::simple();
    let key = team.json(&["key", "create", "box", "--role", "runner"]);
    let runner = team.api().with_key(&key["key"]);
    let poll = std::thread::spawn(move || runner.post("/api/node-jobs/claim", check_in("box")));
    crate::support::eventually("the claim has arrived", || {
        team.api().get("/api/runners").get(0).cloned()
    });
    team.ok(&["key", "revoke", "box"]);
    poll.join().unwrap().refused(401, "unauthorized");
}

#[test]
fn no_secret_is_stored() {
    let team = Team::simple();
    let key = team.json(&["key", "create", "Tester"]);
    let job = claim_a_job(&team.api());
    let secrets = [&key["key"], &job["job_token"], &job["lease_token"]]
        .map(|secret| secret.as_str().unwrap());
    for secret in secrets {
        team.assert_not_stored("data", secret, "Tester");
    }
    team.assert_not_stored("data", ADMIN_KEY, "Tester");
}
