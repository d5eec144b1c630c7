-- name: channels
SELECT * FROM channels ORDER BY name;

-- name: save_channel
INSERT INTO channels (name, kind, url, secret, events, stopped_because)
VALUES (:name, :kind, :url, :secret, :events, :stopped_because)
ON CONFLICT DO UPDATE
SET kind = :kind, url = :url, secret = :secret, events = :events, stopped_because = :stopped_because;

-- name: delete_channel
DELETE FROM channels WHERE name = ?1;

-- name: get
SELECT * FROM notifications WHERE id = ?1;

-- name: save
INSERT INTO notifications (id, channel, event, card_ref, repo, base, repo_label, title, detail, created_at,
                           state, tries, next_at, error)
VALUES (:id, :channel, :event, :card_ref, :repo, :base, :repo_label, :title, :detail, :created_at,
        :state, :tries, :next_at, :error)
ON CONFLICT DO UPDATE SET state = :state, tries = :tries, next_at = :next_at, error = :error;

-- name: first_in_line
-- A person is waiting to hear how a test went, so it goes first.
SELECT * FROM notifications WHERE channel = ?1 AND state = 'waiting' ORDER BY event != 'test', rowid LIMIT 1;

-- name: undelivered
SELECT * FROM notifications WHERE channel = ?1 AND state IN ('waiting', 'given_up') AND event != 'test' ORDER BY rowid;

-- name: give_up_on_stopped_channels
UPDATE notifications SET state = 'given_up', next_at = ?2
WHERE state = 'waiting' AND created_at < ?1
  AND channel IN (SELECT name FROM channels WHERE stopped_because IS NOT NULL);

-- name: expire
DELETE FROM notifications WHERE state != 'waiting' AND next_at < ?1;
