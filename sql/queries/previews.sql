-- name: get
SELECT * FROM previews WHERE job_id = ?1;

-- name: latest
SELECT * FROM previews WHERE card_id = ?1 ORDER BY rowid DESC LIMIT 1;

-- name: insert
INSERT INTO previews (job_id, card_id, git_sha, author) VALUES (:job_id, :card_id, :git_sha, :author);

-- name: save
UPDATE previews SET url = :url, ending = :ending, detail = :detail WHERE job_id = :job_id;
