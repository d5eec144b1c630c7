//! Stages, agents, harnesses, settings and templates.

use crate::model::api::endpoints;
use crate::model::board::stage::StageName;
use crate::server::router::Routes;

pub fn add_to(routes: &mut Routes) {
    routes.add(endpoints::LIST_STAGES, |call, _, _, _| call.read(|tx| Ok(tx.stages().to_vec())));
    routes.add(endpoints::ADD_STAGE, |call, _, _, new| call.write(move |tx| tx.add_stage(new)));
    routes.add(endpoints::EDIT_STAGE, |call, name, _, patch| {
        call.write(move |tx| tx.edit_stage(&StageName::Name(name), patch))
    });
    routes.add(endpoints::REMOVE_STAGE, |call, name, _, _| {
        call.write(move |tx| tx.remove_stage(&StageName::Name(name)))
    });

    routes.add(endpoints::LIST_AGENTS, |call, _, _, _| call.read(|tx| tx.agents()));
    routes.add(endpoints::PUT_AGENT, |call, _, _, agent| call.write(move |tx| tx.put_agent(agent)));
    routes.add(endpoints::REMOVE_AGENT, |call, name, _, _| {
        call.write(move |tx| tx.remove_agent(&name))
    });
    routes.add(endpoints::PUT_HARNESS, |call, _, _, harness| {
        call.write(move |tx| tx.put_harness(harness))
    });
    routes.add(endpoints::REMOVE_HARNESS, |call, key, _, _| {
        call.write(move |tx| tx.remove_harness(&key))
    });

    routes.add(endpoints::GET_SETTINGS, |call, _, _, _| {
        call.read(|tx| Ok(tx.info().settings.clone()))
    });
    routes.add(endpoints::CHANGE_SETTINGS, |call, _, _, changes| {
        call.write(move |tx| tx.change_settings(&changes))
    });
    routes.add(endpoints::GET_BUDGET, |call, _, _, _| call.read(|tx| tx.budget()));

    routes.add(endpoints::EXPORT_TEMPLATE, |call, _, _, _| call.read(|tx| tx.export_template()));
    routes.add(endpoints::APPLY_TEMPLATE, |call, _, query, template| {
        call.board.apply_template(call.caller, template, query.dry_run, call.confirmation.clone())
    });
}
