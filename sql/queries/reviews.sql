-- name: add
INSERT OR REPLACE INTO reviews (workspace_id, user_id, git_sha) VALUES (?1, ?2, ?3);

-- name: last_by
SELECT git_sha FROM reviews WHERE workspace_id = ?1 AND user_id = ?2 ORDER BY id DESC LIMIT 1;

-- name: commits
-- Each person's last comes before any other, and later ones before earlier ones.
SELECT git_sha FROM reviews WHERE workspace_id = ?1
GROUP BY git_sha
ORDER BY max(id IN (SELECT max(id) FROM reviews WHERE workspace_id = ?1 GROUP BY user_id)) DESC,
         max(id) DESC
LIMIT ?2;

-- name: drafts
SELECT * FROM draft_comments WHERE card_id = ?1 AND user_id = ?2 ORDER BY path, line, side, git_sha;

-- name: save_draft
INSERT OR REPLACE INTO draft_comments (card_id, user_id, git_sha, base_sha, path, side, line, body, remember)
VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9);

-- name: remove_draft
DELETE FROM draft_comments
WHERE card_id = ?1 AND user_id = ?2 AND git_sha = ?3 AND base_sha IS ?4 AND path = ?5 AND side = ?6 AND line IS ?7;

-- name: comments
SELECT * FROM review_comments WHERE card_id = ?1 ORDER BY id;

-- name: comment
SELECT * FROM review_comments WHERE id = ?1;

-- name: card_of_comment
SELECT card_id FROM review_comments WHERE id = ?1;

-- name: insert_comment
INSERT INTO review_comments (card_id, entry_id, path, side, line, place, quote, body)
VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8);

-- name: save_reply
UPDATE review_comments SET reply = ?2 WHERE id = ?1;
