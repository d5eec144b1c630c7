//! Ruby's Bundler.

use anyhow::Result;

use super::commands::ProjectCommands;
use super::folder::CommitFolder;
use super::shell;

pub fn detect(folder: &CommitFolder) -> Result<ProjectCommands> {
    let mut steps = Vec::new();
    if !folder.has(".bundle/config") {
        // The system's gems cannot be written from the sandbox.
        steps.push("bundle config set --local path .bundle/gems".to_owned());
        steps.extend(folder.keep_out_of_git(".bundle")?);
    }
    // A frozen install refuses a lock file that was made only for another kind of machine.
    let lock = folder.text("Gemfile.lock")?;
    let mut platforms =
        lock.lines().skip_while(|line| *line != "PLATFORMS").take_while(|line| !line.is_empty());
    if platforms.any(|platform| platform.trim() == "ruby") {
        steps.push("BUNDLE_FROZEN=true bundle install".to_owned());
    } else {
        steps.push("bundle install".to_owned());
    }
    let verify = test_command(folder).map(str::to_owned);
    Ok(ProjectCommands { setup: shell::all_of(steps), verify, ..ProjectCommands::default() })
}

fn test_command(folder: &CommitFolder) -> Option<&'static str> {
    let has_specs = folder.child("spec").files().any(|path| path.ends_with("_spec.rb"));
    let has_tests = folder.child("test").files().any(|path| path.ends_with(".rb"));
    if has_specs {
        Some("bundle exec rspec")
    } else if has_tests && folder.has("bin/rails") {
        Some("bundle exec rails test")
    } else if has_tests && folder.has("Rakefile") {
        Some("bundle exec rake test")
    } else {
        None
    }
}
