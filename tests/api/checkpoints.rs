//! The board takes the checkpoint of a very large change.

use serde_json::{Value, json};

use super::{claim_a_job, job_path};
use crate::support::team::Team;

#[test]
fn a_checkpoint_may_list_more_files_than_another_body_may_have_values() {
    let team = Team::simple();
    let api = team.api();
    let job = claim_a_job(&api);
    let commit = "a".repeat(40);
    let file = |number| json!({"path": format!("vendor/{number}"), "additions": 1, "deletions": 0});
    let files: Vec<_> = (0..40_000).map(file).collect();
    let mut checkpoint = json!({
        "lease_token": job["lease_token"], "git_sha": commit, "base_sha": "b".repeat(40),
        "truncated": true, "diff": "", "files": [], "patch": "../relay.db",
    });
    api.post(&job_path(&job, "checkpoint"), checkpoint.clone()).refused(422, "invalid");
    checkpoint["patch"] = Value::Null;
    checkpoint["files"] = files.into();
    api.post(&job_path(&job, "checkpoint"), checkpoint).data();
    let report =
        json!({"lease_token": job["lease_token"], "outcome": "succeeded", "git_sha": commit});
    api.post(&job_path(&job, "outcome"), report).data();
    let diff = api.call("GET", "/api/cards/1/diff", &Value::Null).data();
    assert_eq!(diff["files"][39_999]["path"], "vendor/39999");
}
