//! Which issues become cards, and whose edits and comments reach an agent.

use relay::client::issue_tracker::IssueTracker;
use relay::model::forge::issue::Act;
use relay::model::webhooks::trigger::TriggerFiringResult;
use serde_json::json;

use super::Project;
use crate::support::assert_has;
use crate::support::world::request;

fn description(project: &Project) -> String {
    project.card().text.description.unwrap()
}

/// All that the card's next job is told, and all that it can read of the card.
fn what_an_agent_sees(project: &Project) -> (serde_json::Value, String) {
    let job = project.claim_a_job();
    let agent = project.world.board().authenticate(&job.job_token).unwrap();
    let card = project.world.board().read(&agent, |tx| tx.card_view("1")).unwrap();
    (json!(job.vars), json!([json!(job), json!(card)]).to_string())
}

#[test]
fn a_labelled_issue_is_one_untrusted_card_and_an_idle_poll_reads_nothing() {
    let project = Project::with_a_card();
    assert_eq!(description(&project), "First words\n\nFrom https://github.com/acme/shop/issues/1");
    assert_eq!(project.card().source.unwrap().closing_reference(), Some("acme/shop#1"));
    let calls = project.forge.calls.get();
    for _ in 0..120 {
        project.poll();
    }
    assert_eq!((project.count_cards(), project.forge.calls.get()), (1, calls));
    project.start_work();
    assert_eq!(what_an_agent_sees(&project).0["untrusted"], true);
}

#[test]
fn only_a_label_from_someone_with_write_access_counts() {
    let project = Project::new();
    project.forge.open("sam");
    project.forge.label(1, "sam");
    project.poll();
    assert_eq!(project.count_cards(), 0);
    assert_eq!(
        project.sync("issues").why_passed_over,
        ["#1 was labelled by sam, who has no write access."]
    );
    project.forge.label(1, "ada");
    project.poll();
    assert_eq!((project.count_cards(), project.sync("issues").passed_over), (1, 0));
}

#[test]
fn an_issue_that_a_stranger_edits_after_its_label_waits_to_be_labelled_again() {
    let project = Project::new();
    project.forge.open("sam");
    project.forge.label(1, "ada");
    project.forge.edit(1, "sam", "Other words");
    project.poll();
    assert_eq!(project.count_cards(), 0);
    assert_has(&project.sync("issues").why_passed_over[0], "edited since it was labelled, by sam");
    project.forge.label(1, "ada");
    project.poll();
    assert_has(&description(&project), "Other words");
}

#[test]
fn a_collaborators_edit_follows_and_a_strangers_only_shows_until_it_is_labelled_again() {
    let project = Project::with_a_card();
    project.forge.edit(1, "ada", "Ada's words");
    project.poll();
    assert_has(&description(&project), "Ada's words");
    project.forge.edit(1, "sam", "Sam's words");
    project.poll();
    project.forge.comment(1, "ada", "This has it read again.");
    project.poll();
    assert_has(&description(&project), "Ada's words");
    assert_eq!(
        project.timeline().matches("outside_comment sam on GitHub: I have edited").count(),
        1
    );
    project.forge.label(1, "ada");
    project.poll();
    assert_has(&description(&project), "Sam's words");
}

#[test]
fn an_edit_only_shows_on_a_card_that_a_person_has_edited() {
    let project = Project::with_a_card();
    project
        .world
        .as_person(|tx| tx.edit_card("1", request(json!({"description": "Mine"}))))
        .unwrap();
    project.forge.edit(1, "ada", "Ada's words");
    project.poll();
    assert_eq!(description(&project), "Mine");
    assert_has(&project.timeline(), "Ada's words");
}

#[test]
fn only_collaborators_comments_and_edits_reach_an_agent() {
    let project = Project::with_a_card();
    project.forge.comment(1, "ada", "Ada before");
    project.forge.comment(1, "sam", "Stranger before");
    project.poll();
    project.pass(1);
    project.start_work();
    project.forge.comment(1, "ada", "Ada during");
    project.forge.comment(1, "sam", "Stranger during");
    project.forge.edit(1, "ada", "Ada's edit");
    project.poll();
    project.forge.edit(1, "sam", "Stranger's edit");
    project.poll();

    let (vars, everything) = what_an_agent_sees(&project);
    assert_has(vars["description"].as_str().unwrap(), "First words");
    assert_has(vars["discussion"].as_str().unwrap(), "Ada before");
    for words in ["Ada during", "take it as a report", "Ada's edit"] {
        assert_has(vars["guidance"].as_str().unwrap(), words);
    }
    assert!(!everything.contains("Stranger"), "{everything}");
    assert_eq!(project.timeline().matches("Stranger").count(), 3);
    assert_eq!(project.place(), "Work working");
}

#[test]
fn an_edited_comment_shows_once_more_and_a_flood_of_strangers_is_cut_short() {
    let project = Project::with_a_card();
    let id = project.forge.comment(1, "ada", "Use red");
    project.poll();
    project.forge.edit_comment(&id, "Use blue").unwrap();
    for _ in 0..150 {
        project.forge.comment(1, "sam", "Me too");
    }
    project.poll();
    project.forge.comment(1, "ada", "Still heard");
    project.poll();
    let timeline = project.timeline();
    let counts = ["Use red", "Use blue", "Me too", "only on the issue", "Still heard"]
        .map(|words| timeline.matches(words).count());
    assert_eq!(counts, [1, 1, 100, 1, 1]);
}

#[test]
fn the_same_issue_by_import_webhook_and_poll_is_one_card_in_any_order() {
    let import = |project: &Project| {
        let card = json!({"title": "Issue 1", "source": project.forge.issue(1).url});
        let cards = request(json!({"cards": [card]}));
        project.world.board().import(&project.world.person, cards, false).unwrap();
    };
    let deliver =
        |project: &Project| assert_ne!(project.deliver(1, "acme"), TriggerFiringResult::Filtered);
    let ways: [&dyn Fn(&Project); 3] = [&import, &deliver, &Project::poll];
    for first in 0..ways.len() {
        let project = Project::new();
        project.set_trigger("hook", json!({"preset": "github-issue"}));
        project.forge.open("sam");
        project.forge.label(1, "ada");
        project.forge.comment(1, "ada", "A comment");
        for way in ways.iter().cycle().skip(first).take(2 * ways.len()) {
            way(&project);
            assert_eq!(project.count_cards(), 1);
        }
        assert_eq!(project.timeline().matches("A comment").count(), 1);
    }
}

#[test]
fn a_delivery_is_held_until_a_runner_has_asked_who_may_write() {
    let project = Project::without_a_poll();
    project.set_trigger("hook", json!({"preset": "github-issue"}));
    for (number, labeller) in [(1, "sam"), (2, "ada"), (2, "ada")] {
        project.forge.open("sam");
        assert_eq!(project.deliver(number, labeller), TriggerFiringResult::AwaitsARunner);
    }
    assert_eq!((project.count_cards(), project.sync("hook").held), (0, 2));
    assert_has(&project.sync("hook").problem.unwrap().detail, "no connected runner");
    project.poll();
    assert_eq!((project.count_cards(), project.card().summary.title.as_str()), (1, "Issue 2"));
    project.pass(3600);
    assert!(project.sync("hook").problem.is_none() && project.claim("a").is_none());
}

#[test]
fn an_issue_keeps_its_card_when_its_repository_or_its_trigger_gets_another_name() {
    let project = Project::with_a_card();
    project.forge.comment(1, "ada", "A comment");
    project.poll();
    project.world.as_person(|tx| tx.remove_trigger("issues")).unwrap();
    project.set_trigger("renamed", json!({"poll": "github"}));
    project.forge.change(1, |issue, _| issue.url = issue.url.replace("shop", "store"));
    project.poll();
    assert_eq!(project.count_cards(), 1);
    assert_eq!(project.card().source.unwrap().key, "acme/store#1");
    assert_eq!(project.timeline().matches("A comment").count(), 1);

    let cards = json!({"cards": [{"title": "Issue 1", "source": project.forge.issue(1).url}]});
    project.world.board().import(&project.world.person, request(cards), false).unwrap();
    assert_eq!(project.count_cards(), 1);
}

#[test]
fn an_issue_with_a_blank_title_is_named_by_its_key() {
    let project = Project::new();
    project.forge.open("sam");
    project.forge.change(1, |issue, _| issue.title = "\u{3000}".to_owned());
    project.forge.label(1, "ada");
    project.poll();
    assert_eq!(project.card().summary.title, "acme/shop#1");
}

#[test]
fn a_poll_takes_none_of_a_webhooks_or_a_schedules_options() {
    let project = Project::new();
    for (more, reason) in [
        (json!({"cron": "0 3 * * *"}), "Leave out the schedule."),
        (json!({"preset": "github-issue"}), "Leave out the preset."),
        (json!({"title": "A title"}), "Leave out the title."),
        (json!({"label": "a,b"}), "without a comma"),
        (json!({"label": "Relay"}), "issues polls for that label already"),
    ] {
        let mut trigger = more;
        trigger["poll"] = json!("github");
        let put =
            project.world.as_person(|tx| tx.put_trigger("t".to_owned(), request(trigger), ""));
        assert_has(&put.unwrap_err().to_string(), reason);
    }
    let poll = project.world.read(|tx| tx.triggers("")).remove(0);
    assert_eq!((poll.url, poll.rule.label.as_deref()), (None, Some("relay")));
}

#[test]
fn a_card_that_a_webhook_made_before_cards_had_sources_is_not_made_again() {
    let project = Project::new();
    project.forge.open("sam");
    project.forge.label(1, "ada");
    // With another path to the issue's address, a webhook stores its card as 0.1.0's preset did.
    project.set_trigger("old", json!({"title": "Issue 1", "subject": "{.address}"}));
    let body = json!({"address": project.forge.issue(1).url});
    project.world.as_person(|tx| tx.fire_by_hand("old", body)).unwrap();
    assert!(project.card().source.is_none());
    project.poll();
    assert_eq!(
        (project.count_cards(), project.card().source.unwrap().key.as_str()),
        (1, "acme/shop#1")
    );
}

#[test]
fn a_delivery_is_left_to_a_poll_only_if_that_reads_the_issues_repository() {
    for (remote, held) in [("git@github.com:Acme/shop.git", 0), ("git@github.com:acme/code.git", 1)]
    {
        let project = Project::new();
        project.set_trigger("hook", json!({"preset": "github-issue"}));
        let mut check_in = super::check_in("a");
        let clone =
            json!({"id": "1", "name": "shop", "remote": remote, "root_commits": ["a".repeat(40)]});
        check_in.runner.clones = Some(vec![request(clone)]);
        project.world.as_runner(move |tx| tx.heartbeat(&check_in)).unwrap();
        project.forge.open("sam");
        assert_eq!(project.deliver(1, "ada"), TriggerFiringResult::AwaitsARunner);
        let hook = project.world.read(|tx| tx.triggers("")).remove(0);
        assert_eq!(hook.sync.map_or(0, |sync| sync.held), held, "{remote}");
    }
}

#[test]
fn an_import_leaves_a_card_alone_for_as_long_as_a_poll_follows_it() {
    let project = Project::with_a_card();
    let import = || {
        let card = json!({"title": "By sam", "source": project.forge.issue(1).url});
        let cards = request(json!({"cards": [card]}));
        let results = project.world.board().import(&project.world.person, cards, false).unwrap();
        format!("{}: {}", results[0].outcome, project.card().summary.title)
    };
    assert_eq!(import(), "followed: Issue 1");
    project.world.as_person(|tx| tx.remove_trigger("issues")).unwrap();
    assert_eq!(import(), "updated: By sam");
}

#[test]
fn a_poll_may_not_put_its_cards_where_work_is_only_landed() {
    let project = Project::without_a_poll();
    let set = |stage: &str| {
        let poll = request(json!({"poll": "github", "stage": stage}));
        project.world.as_person(move |tx| tx.put_trigger("issues".to_owned(), poll, ""))
    };
    assert_has(&set("Ship").err().unwrap().to_string(), "Choose an earlier stage");
    assert!(set("Work").is_ok());
}

#[test]
fn an_edit_by_two_people_names_both() {
    let project = Project::with_a_card();
    project.forge.change(1, |issue, at| {
        let edit = |login| Act { by: super::forge::person(login), at };
        issue.edits = vec![edit("sam"), edit("ada")];
        issue.title = "Another title".to_owned();
    });
    project.poll();
    assert_has(&project.timeline(), "Some of that was written by ada.");
}
