-- name: files
SELECT path, version FROM viewed_files WHERE workspace_id = ?1 AND user_id = ?2;

-- name: count_files
SELECT count(*) FROM viewed_files WHERE workspace_id = ?1 AND user_id = ?2;

-- name: mark_file
INSERT OR REPLACE INTO viewed_files (workspace_id, user_id, path, version) VALUES (?1, ?2, ?3, ?4);

-- name: unmark_file
DELETE FROM viewed_files WHERE workspace_id = ?1 AND user_id = ?2 AND path = ?3;

-- name: expire_files
-- Those of workspaces that have no diff left to show.
DELETE FROM viewed_files
WHERE workspace_id NOT IN (SELECT workspace_id FROM checkpoints UNION SELECT workspace_id FROM commits_so_far);

-- name: options
SELECT side_by_side, hide_white_space FROM diff_options WHERE user_id = ?1;

-- name: save_options
INSERT OR REPLACE INTO diff_options (user_id, side_by_side, hide_white_space) VALUES (?1, ?2, ?3);
