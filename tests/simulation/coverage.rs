//! The cases that the seeds must reach between them, or the checks would hold of nothing.

/// Something that happens in a simulation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Case {
    TurnAnswered,
    TurnStoppedInTheQueue,
    TurnStoppedAtWork,
    TurnLost,
    TurnNeverClaimed,
    TurnResultRepeated,
    TurnResultRefused,
    RunnerDiedInATurn,
    DaemonRestartedInATurn,
    TurnBesideANode,
    ExperimentsReported,
    ExperimentsCalledOff,
    ExperimentsGivenOutAgain,
    PreviewAnswered,
    PreviewReported,
    PreviewLeftReview,
    PreviewLost,
    CardReopened,
    WorkspaceMoved,
    BaseChanged,
    WorkspacesOnTwoBases,
    StartedOnAParent,
    LandedAfterItsParent,
    RestackedOnTheParent,
    RestackedOnTheBase,
    RestackKeptAnApproval,
    RestackConflicted,
    RestackGivenOutAgain,
    RestackCalledOff,
    RevertLanded,
    RevertBecameACard,
    LandedOnAChosenBase,
    LandedInAFolder,
    RanOnItsOwnAgent,
    FellBack,
    TryFinished,
    TryAsked,
    WorkKeptAsATry,
    PickedAnUnfinishedTry,
    PickedAgain,
    PickedTryLanded,
    RewindVoidedAnApproval,
    RewoundToWorkLeftBehind,
    LandedAfterARewind,
}

impl Case {
    pub const ALL: &[Case] = &[
        Case::TurnAnswered,
        Case::TurnStoppedInTheQueue,
        Case::TurnStoppedAtWork,
        Case::TurnLost,
        Case::TurnNeverClaimed,
        Case::TurnResultRepeated,
        Case::TurnResultRefused,
        Case::RunnerDiedInATurn,
        Case::DaemonRestartedInATurn,
        Case::TurnBesideANode,
        Case::ExperimentsReported,
        Case::ExperimentsCalledOff,
        Case::ExperimentsGivenOutAgain,
        Case::PreviewAnswered,
        Case::PreviewReported,
        Case::PreviewLeftReview,
        Case::PreviewLost,
        Case::CardReopened,
        Case::WorkspaceMoved,
        Case::BaseChanged,
        Case::WorkspacesOnTwoBases,
        Case::StartedOnAParent,
        Case::LandedAfterItsParent,
        Case::RestackedOnTheParent,
        Case::RestackedOnTheBase,
        Case::RestackKeptAnApproval,
        Case::RestackConflicted,
        Case::RestackGivenOutAgain,
        Case::RestackCalledOff,
        Case::RevertLanded,
        Case::RevertBecameACard,
        Case::LandedOnAChosenBase,
        Case::LandedInAFolder,
        Case::RanOnItsOwnAgent,
        Case::FellBack,
        Case::TryFinished,
        Case::TryAsked,
        Case::WorkKeptAsATry,
        Case::PickedAnUnfinishedTry,
        Case::PickedAgain,
        Case::PickedTryLanded,
        Case::RewindVoidedAnApproval,
        Case::RewoundToWorkLeftBehind,
        Case::LandedAfterARewind,
    ];
}

/// The cases that leave a trace, each with a query that finds it. Others are noted as they happen.
pub const CASES_IN_THE_DATABASE: &[(Case, &str)] = &[
    (
        Case::RanOnItsOwnAgent,
        "SELECT 1 FROM cards JOIN runs ON card_id = cards.id JOIN attempts ON run_id = runs.id
         WHERE cards.agent = 'Codex' AND attempts.agent = 'Codex'",
    ),
    (
        Case::FellBack,
        "SELECT 1 FROM timeline WHERE kind = 'agent_changed' AND text GLOB '*, since *'",
    ),
    (
        Case::TryFinished,
        "SELECT 1 FROM timeline WHERE card_id < 0 AND text GLOB 'Finished the flow *'",
    ),
    (Case::TryAsked, "SELECT 1 FROM timeline WHERE card_id < 0 AND kind = 'question'"),
    (Case::WorkKeptAsATry, "SELECT 1 FROM timeline WHERE text GLOB 'Kept its work so far *'"),
    (
        Case::PickedAnUnfinishedTry,
        "SELECT 1 FROM timeline WHERE text GLOB 'Picked * not finished*'",
    ),
    (
        Case::PickedAgain,
        "SELECT 1 FROM tries JOIN timeline ON timeline.card_id = of_card
         WHERE NOT is_picked AND text GLOB 'Picked try ' || number || '[.,]*'",
    ),
    (Case::TurnAnswered, "SELECT 1 FROM talk_turns WHERE ending = 'done'"),
    (
        Case::TurnStoppedInTheQueue,
        "SELECT 1 FROM talk_turns WHERE ending = 'stopped' AND started_at IS NULL",
    ),
    (
        Case::TurnStoppedAtWork,
        "SELECT 1 FROM talk_turns WHERE ending = 'stopped' AND started_at IS NOT NULL",
    ),
    (
        Case::TurnLost,
        "SELECT 1 FROM talk_turns JOIN jobs ON id = job_id
         WHERE ending = 'failed' AND state = 'revoked' AND claims = 1",
    ),
    (
        Case::TurnNeverClaimed,
        "SELECT 1 FROM talk_turns WHERE ending = 'failed' AND started_at IS NULL",
    ),
    (Case::ExperimentsReported, "SELECT 1 FROM measurements WHERE experiments != '[]'"),
    (
        Case::ExperimentsCalledOff,
        "SELECT 1 FROM jobs WHERE kind = 'evidence' AND state = 'revoked'",
    ),
    (Case::ExperimentsGivenOutAgain, "SELECT 1 FROM jobs WHERE kind = 'evidence' AND claims > 1"),
    (Case::PreviewAnswered, "SELECT 1 FROM previews WHERE url IS NOT NULL"),
    (Case::PreviewReported, "SELECT 1 FROM jobs WHERE kind = 'preview' AND state = 'done'"),
    (Case::PreviewLeftReview, "SELECT 1 FROM previews WHERE detail = 'The card left review.'"),
    (
        Case::PreviewLost,
        "SELECT 1 FROM previews JOIN jobs ON id = job_id
         WHERE ending = 'failed' AND state = 'revoked'",
    ),
    (
        Case::CardReopened,
        "SELECT 1 FROM workspaces AS old JOIN cards ON cards.id = card_id
         WHERE old.landed_sha IS NOT NULL AND workspace_id != old.id",
    ),
    (
        Case::LandedAfterARewind,
        "SELECT 1 FROM rewinds JOIN workspaces ON id = workspace_id WHERE landed_sha IS NOT NULL",
    ),
    (
        Case::WorkspacesOnTwoBases,
        "SELECT 1 FROM workspaces WHERE base = 'release' AND EXISTS (
        SELECT 1 FROM workspaces WHERE base != 'release')",
    ),
    (
        Case::RestackedOnTheParent,
        "SELECT 1 FROM restacks WHERE ending = 'clean' AND onto_sha IS NOT NULL",
    ),
    (
        Case::RestackedOnTheBase,
        "SELECT 1 FROM restacks WHERE ending = 'clean' AND onto_sha IS NULL",
    ),
    (
        Case::RestackKeptAnApproval,
        "SELECT 1 FROM timeline WHERE kind = 'restacked' AND text GLOB '*keeps its approval.'",
    ),
    (Case::RestackConflicted, "SELECT 1 FROM restacks WHERE ending = 'failed'"),
    (Case::RestackGivenOutAgain, "SELECT 1 FROM jobs WHERE kind = 'restack' AND claims > 1"),
    (Case::RestackCalledOff, "SELECT 1 FROM jobs WHERE kind = 'restack' AND state = 'revoked'"),
    (Case::RevertLanded, "SELECT 1 FROM reverts WHERE successor_id IS NOT NULL"),
    (
        Case::RevertBecameACard,
        "SELECT 1 FROM reverts JOIN timeline USING (card_id) WHERE kind = 'changes_requested'",
    ),
    (
        Case::LandedOnAChosenBase,
        "SELECT 1 FROM workspaces WHERE base = 'hotfixes' AND landed_sha IS NOT NULL",
    ),
    (
        Case::LandedInAFolder,
        "SELECT 1 FROM workspaces WHERE repo_id = 3 AND landed_sha IS NOT NULL",
    ),
];
