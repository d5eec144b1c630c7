//! Gets a runner of Relay 0.1.0 to update itself.
//!
//! That release refuses a harness with a field or a word that it does not know, and asks again for
//! ever, before it has looked for an update. Raising the protocol's version would shut out other
//! people's runners too, so it is known by its user agent instead. It is given no harnesses, and
//! its check-ins count as outdated. So it gets no job, and its first claim makes it update.

use super::call::Call;
use crate::model::protocol::{CheckIn, HarnessList};

const USER_AGENT: &str = "relay/0.1.0";

/// Marks a check-in as outdated if that release sent it.
pub fn adapt_check_in(call: &Call, mut request: CheckIn) -> CheckIn {
    if is_the_caller(call) {
        request.runner.version = Some(0);
    }
    request
}

/// Empties the list if that release asked for it.
pub fn adapt_harness_list(call: &Call, mut list: HarnessList) -> HarnessList {
    if is_the_caller(call) {
        list.harnesses.clear();
    }
    list
}

fn is_the_caller(call: &Call) -> bool {
    call.header("User-Agent").is_some_and(|agent| agent == USER_AGENT)
}
