-- name: syncs
SELECT * FROM issue_syncs ORDER BY due_at;

-- name: sync
SELECT * FROM issue_syncs WHERE trigger_name = ?1;

-- name: repos_with_syncs
SELECT repo_id FROM issue_syncs CROSS JOIN triggers ON name = trigger_name;

-- name: save_sync
INSERT OR REPLACE INTO issue_syncs (trigger_name, due_at, lease, synced_at, runner_id, setbacks)
VALUES (:trigger_name, :due_at, :lease, :synced_at, :runner_id, :setbacks);

-- name: delete_sync
DELETE FROM issue_syncs WHERE trigger_name = ?1;

-- name: listed
SELECT * FROM listed_issues WHERE trigger_name = ?1 ORDER BY issue_id;

-- name: is_listed
SELECT EXISTS (SELECT 1 FROM listed_issues WHERE trigger_name = ?1 AND issue_id = ?2);

-- name: save_listed
INSERT OR REPLACE INTO listed_issues (trigger_name, issue_id, version, passed_over)
VALUES (:trigger_name, :issue_id, :version, :passed_over);

-- name: unlist
DELETE FROM listed_issues WHERE trigger_name = ?1 AND issue_id = ?2;

-- name: unlist_all
DELETE FROM listed_issues WHERE trigger_name = ?1;

-- name: read_again
UPDATE listed_issues SET version = '' WHERE issue_id = ?1;

-- name: read_the_passed_over_again
UPDATE listed_issues SET version = '' WHERE trigger_name = ?1 AND passed_over IS NOT NULL;

-- name: followed
SELECT * FROM followed_issues WHERE issue_id = ?1;

-- name: followed_for_card
SELECT * FROM followed_issues WHERE card_id = ?1;

-- name: that_may_need_a_write
-- It leaves out the many whose cards have not begun, or whose landing has been told and stands.
SELECT followed_issues.*
FROM followed_issues
CROSS JOIN cards ON cards.id = followed_issues.card_id
CROSS JOIN workspaces ON workspaces.id = cards.workspace_id
WHERE trigger_name = ?1
    AND (
        comment_id IS NOT NULL OR is_finished OR active_owner IS NOT NULL OR status NOT IN ('ready', 'queued')
        OR EXISTS (SELECT 1 FROM runs WHERE runs.card_id = cards.id)
    )
    AND (
        told_sha IS NULL OR told_sha IS NOT landed_sha
        OR EXISTS (SELECT 1 FROM git_reverts WHERE git_reverts.workspace_id = workspaces.id)
    )
ORDER BY followed_issues.card_id;

-- name: refused
SELECT * FROM followed_issues WHERE trigger_name = ?1 AND refusal IS NOT NULL ORDER BY card_id;

-- name: save_followed
INSERT OR REPLACE INTO followed_issues (
    card_id, trigger_name, issue_id, number, seen, question, comment_id, comment_digest, told_sha, refusal
) VALUES (
    :card_id, :trigger_name, :issue_id, :number, :seen, :question, :comment_id, :comment_digest, :told_sha,
    :refusal
);

-- name: undone_landings
SELECT landed_sha FROM workspaces
WHERE card_id = ?1 AND landed_sha IS NOT NULL
    AND (id != ?2 OR EXISTS (SELECT 1 FROM git_reverts WHERE workspace_id = workspaces.id));

-- name: labellers
SELECT DISTINCT labeller FROM held_issues WHERE trigger_name = ?1 ORDER BY labeller;

-- name: held_for
SELECT * FROM held_issues WHERE trigger_name = ?1 AND labeller = ?2 ORDER BY rowid;

-- name: count_held
SELECT count(*) FROM held_issues WHERE trigger_name = ?1;

-- name: hold
INSERT OR REPLACE INTO held_issues (trigger_name, url, labeller, title, description)
VALUES (:trigger_name, :url, :labeller, :title, :description);

-- name: release_held
DELETE FROM held_issues WHERE trigger_name = ?1 AND labeller = ?2;

-- name: release_all_held
DELETE FROM held_issues WHERE trigger_name = ?1;
