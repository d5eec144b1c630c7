//! The board's repositories. While there is only one, its commands are under Work instead.

use maud::{Markup, html};

use super::fields::{folded_form, optional_text};
use crate::board::{ReadTx, Result};
use crate::model::api::endpoints;
use crate::model::api::views::RepoView;
use crate::model::board::setting::Setting;
use crate::model::repository::RepoCommands;
use crate::web::components::copyable;

pub fn section(tx: &ReadTx) -> Result<Markup> {
    let repos = tx.repo_views()?;
    let is_one_of_several = repos.len() > 1;
    Ok(html! {
        section #repositories .stack {
            h2 { "Repositories" }
            .panel.list {
                @for repo in &repos { (row(tx, repo, is_one_of_several)) }
                details #new-repository {
                    summary { "Add a repository" }
                    (ways_to_add())
                }
            }
        }
    })
}

fn row(tx: &ReadTx, repo: &RepoView, is_one_of_several: bool) -> Markup {
    let name = &repo.name;
    let question = format!("Remove the repository {name}? Its done and archived cards stay.");
    html! {
        .stack id={ "repo-" (repo.id) } {
            .row {
                strong.grow { (name) }
                @if is_one_of_several {
                    form data-api=(endpoints::REMOVE_REPO.at(name)) data-confirm=(question) {
                        button.plain aria-label={ "Remove " (name) } { "Remove" }
                    }
                }
            }
            (facts(repo, is_one_of_several))
            (folded_form(tx, name, edit_form(repo, is_one_of_several)))
        }
    }
}

fn facts(repo: &RepoView, has_its_commands: bool) -> Markup {
    html! {
        dl.facts {
            @if !repo.remotes.is_empty() { dt { "Remote" } dd { (repo.remotes.join(", ")) } }
            @if let Some(folder) = &repo.folder { dt { "Folder" } dd { code { (folder) } } }
            @if let Some(base) = &repo.base { dt { "Base" } dd { code { (base) } } }
            @if has_its_commands { (command_facts(&repo.commands)) }
            dt { "Runners" }
            dd {
                @if repo.runners.is_empty() {
                    span.pill.wait { "None" } " Run " code { "relay start" } " in a clone of it."
                } @else {
                    (repo.runners.join(", "))
                }
            }
        }
    }
}

fn command_facts(commands: &RepoCommands) -> Markup {
    let RepoCommands { verify_command, setup_command, preview_command, .. } = commands;
    html! {
        dt { "Tests" }
        dd {
            @match verify_command {
                Some(command) => code { (command) },
                None => span.pill.wait { "No command" },
            }
        }
        @for (label, command) in [("Set-up", setup_command), ("Preview", preview_command)] {
            @if let Some(command) = command { dt { (label) } dd { code { (command) } } }
        }
    }
}

fn edit_form(repo: &RepoView, has_its_commands: bool) -> Markup {
    let chosen_base = if repo.base_is_chosen { repo.base.as_deref() } else { None };
    let commands = [
        (Setting::VerifyCommand, &repo.commands.verify_command),
        (Setting::SetupCommand, &repo.commands.setup_command),
        (Setting::PreviewCommand, &repo.commands.preview_command),
        (Setting::TestPaths, &repo.commands.test_paths),
    ];
    html! {
        form.stack id={ "edit-repo-" (repo.id) } aria-label=(repo.name)
            data-api=(endpoints::EDIT_REPO.at(&repo.name)) {
            .fields {
                label { "Name" input name="name" required value=(repo.name); }
                (optional_text("Base", "base", chosen_base, "Each runner's own"))
            }
            @if has_its_commands {
                @for (setting, value) in commands {
                    (optional_text(setting.label(), setting.as_str(), value.as_deref(), ""))
                }
            }
            .row { button { "Save" } }
        }
    }
}

fn ways_to_add() -> Markup {
    html! {
        .stack {
            p { "Run this in a clone of it, or in a folder of one. It also detects the commands." }
            (copyable("relay repo add"))
            p { "Or give its remote, and set its commands afterwards." }
            form #add-repository .stack data-api=(endpoints::ADD_REPO) data-says="Added." {
                label {
                    "Remote"
                    input name="remote" required spellcheck="false"
                        placeholder="git@github.com:acme/web.git";
                }
                .fields {
                    (optional_text("Name", "name", None, "As its remote or folder"))
                    (optional_text("Folder, if not the top", "folder", None, "services/api"))
                }
                .row { button { "Add" } }
            }
        }
    }
}
