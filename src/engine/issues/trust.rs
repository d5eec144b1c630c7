//! Decides whether someone with write access has asked for an issue as it reads now.

use crate::model::forge::issue::{Act, Issue};

/// Says why an open issue with the label gets no card, or is `None` if it gets one.
pub fn objection(issue: &Issue) -> Option<String> {
    let fault = match (&issue.labelling, unseen_edit(issue)) {
        (None, _) => "has no record of who labelled it".to_owned(),
        (Some(labelling), _) if !labelling.by.can_write => {
            format!("was labelled by {}, who has no write access", labelling.by.login)
        }
        (Some(_), Some(edit)) => format!(
            "has been edited since it was labelled, by {}, who has no write access",
            edit.by.login
        ),
        (Some(_), None) => return None,
    };
    Some(format!("#{} {fault}.", issue.number))
}

/// The last labelling, if it counts.
pub fn counted_labelling(issue: &Issue) -> Option<&Act> {
    issue.labelling.as_ref().filter(|labelling| labelling.by.can_write)
}

/// A stranger's edit that whoever labelled the issue cannot have seen, if there is one.
///
/// Times are in whole seconds, so an edit in the label's own second is taken to be the later.
pub fn unseen_edit(issue: &Issue) -> Option<&Act> {
    let labelled_at = counted_labelling(issue).map(|labelling| labelling.at);
    let is_unseen = |edit: &&Act| labelled_at.is_none_or(|labelled_at| edit.at >= labelled_at);
    issue.edits.iter().filter(|edit| !edit.by.can_write).find(is_unseen)
}
