//! The dev servers that a `package.json` starts.

use std::sync::LazyLock;

use anyhow::Result;
use regex::{NoExpand, Regex};
use serde_json::Value;

use crate::ops::detect::folder::CommitFolder;
use crate::ops::detect::names::is_one_of;
use crate::ops::detect::node::PackageManager;

/// The scripts that may start a dev server, the likeliest first.
const SCRIPTS: [&str; 4] = ["dev", "start", "serve", "develop"];
/// Servers that are written with these packages take their port from `$PORT` by custom.
const SERVER_PACKAGES: &str = "express fastify koa @hapi/hapi @nestjs/core @adonisjs/core";
const PORT: &str = r#"--port "$PORT""#;
/// Vite would otherwise move on to another port in silence.
const STRICT_PORT: &str = r#"--port "$PORT" --strictPort"#;

static FIXED_PORT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(--port|-p)[ =]\d+").expect("a valid pattern"));

/// A dev server's program.
struct DevServer {
    program: &'static str,
    /// The verbs with which it serves. The empty one stands for none.
    verbs: &'static [&'static str],
    /// What makes it listen on `$PORT`, unless it reads that by itself.
    flags: &'static str,
}

const DEV_SERVERS: [DevServer; 17] = [
    DevServer { program: "vite", verbs: &["", "dev", "serve"], flags: STRICT_PORT },
    DevServer { program: "react-router", verbs: &["dev"], flags: STRICT_PORT },
    DevServer { program: "remix", verbs: &["vite:dev"], flags: STRICT_PORT },
    DevServer { program: "next", verbs: &["", "dev"], flags: PORT },
    DevServer { program: "astro", verbs: &["dev"], flags: PORT },
    DevServer { program: "nuxt", verbs: &["", "dev"], flags: PORT },
    DevServer { program: "nuxi", verbs: &["dev"], flags: PORT },
    DevServer { program: "ng", verbs: &["serve"], flags: PORT },
    DevServer { program: "vue-cli-service", verbs: &["serve"], flags: PORT },
    DevServer { program: "gatsby", verbs: &["develop"], flags: PORT },
    DevServer { program: "docusaurus", verbs: &["start"], flags: PORT },
    DevServer { program: "vitepress", verbs: &["dev"], flags: PORT },
    DevServer { program: "webpack", verbs: &["serve"], flags: PORT },
    DevServer { program: "webpack-dev-server", verbs: &[""], flags: PORT },
    DevServer { program: "react-scripts", verbs: &["start"], flags: "" },
    DevServer { program: "craco", verbs: &["start"], flags: "" },
    DevServer { program: "react-app-rewired", verbs: &["start"], flags: "" },
];

pub fn detect(folder: &CommitFolder) -> Result<Option<String>> {
    // In a Laravel app, Vite serves only the assets.
    if !folder.has("package.json") || folder.has("artisan") {
        return Ok(None);
    }
    let manifest = folder.json("package.json")?;
    let manager = PackageManager::in_or_above(folder)?;
    let scripts =
        SCRIPTS.iter().filter_map(|name| Some((*name, manifest["scripts"][name].as_str()?)));
    for (name, script) in scripts.clone() {
        if let Some(server) = DEV_SERVERS.iter().find(|server| server.ends(script)) {
            return Ok(Some(server.command(manager, name, script)));
        }
    }
    if !has_a_server_package(&manifest) {
        return Ok(None);
    }
    Ok(scripts.map(|(name, _)| manager.run(name)).next())
}

impl DevServer {
    /// Whether it is a script's last command, which is the one that further arguments go to.
    fn ends(&self, script: &str) -> bool {
        let last = script.rsplit(['&', ';', '|']).next().unwrap_or_default();
        let is_a_prefix = |word: &&str| word.contains('=') || is_one_of(word, "cross-env npx");
        let mut words = last.split_whitespace().skip_while(is_a_prefix);
        if words.next() != Some(self.program) {
            return false;
        }
        let verb = words.next().filter(|word| !word.starts_with('-'));
        self.verbs.contains(&verb.unwrap_or_default())
    }

    fn command(&self, manager: PackageManager, name: &str, script: &str) -> String {
        if self.flags.is_empty() {
            return manager.run(name);
        }
        // Not every program lets a second port take the place of the first.
        if script.starts_with(self.program) && FIXED_PORT.is_match(script) {
            return manager.execute(&FIXED_PORT.replace(script, NoExpand(self.flags)));
        }
        manager.run_with(name, self.flags)
    }
}

fn has_a_server_package(manifest: &Value) -> bool {
    SERVER_PACKAGES.split(' ').any(|package| manifest["dependencies"].get(package).is_some())
}
