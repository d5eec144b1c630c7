//! A script fails when a fact has nothing to be about.

use super::run;
use crate::rules::one_flow;

macro_rules! failing_scripts {
    ($($name:ident $script:literal $message:literal)+) => {$(
        #[test]
        #[should_panic(expected = $message)]
        fn $name() {
            run(&one_flow(), $script);
        }
    )+};
}

failing_scripts! {
    a_session_needs_a_claim "runner 1\n claim => session=none" "nothing was claimed"
    an_empty_claim_needs_to_be_made "runner 1\n claim\n new => claimed=none" "did not ask for a job"
    no_jobs_needs_a_run "new => jobs=" "without a run"
    silence_needs_a_channel "new => told=" "no channel"
    a_reply_is_not_an_earlier_actions "new\n take => reply~RLY-1" "had no reply"
    a_fact_needs_a_known_name "new => aproved_sha=none" "there is no aproved_sha"
    a_flag_needs_a_known_name "runner 1\n new\n a failed +comit" "no such flag"
    absent_words_need_to_be_possible "new => because!~Never said" "nothing else has"
}
