//! The rules that agents follow.

use crate::model::api::endpoints;
use crate::server::router::Routes;

pub fn add_to(routes: &mut Routes) {
    routes.add(endpoints::LIST_RULES, |call, _, _, _| call.read(|tx| tx.rule_views()));
    routes.add(endpoints::ADD_RULE, |call, _, _, new| call.write(move |tx| tx.add_rule(&new)));
    routes.add(endpoints::REMOVE_RULE, |call, id, _, _| call.write(move |tx| tx.remove_rule(id)));
}
