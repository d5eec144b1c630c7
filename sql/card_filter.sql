-- The condition that `:passes_the_filter` stands for in a query, whose cards are named `cards`.
(:repo_id IS NULL OR cards.repo_id = :repo_id)
AND (:tag IS NULL OR cards.tag = :tag COLLATE NOCASE)
AND (NOT :is_unowned OR cards.active_owner IS NULL)
AND (:owner_kind IS NULL OR cards.active_owner = :owner_kind)
AND (:user_id IS NULL OR EXISTS (
    SELECT 1 FROM card_owners WHERE card_owners.card_id = cards.id AND user_id = :user_id
))
AND (:agent IS NULL OR EXISTS (
    SELECT 1 FROM runs CROSS JOIN attempts INDEXED BY attempts_by_run ON run_id = runs.id
    WHERE runs.card_id = cards.id AND agent = :agent COLLATE NOCASE
))
