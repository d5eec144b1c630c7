//! Tells a person what to allow when a command has failed for want of it.

use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};
use serde::{Deserialize, Serialize};

use super::layout::Layout;
use super::paths::{is_within, resolve};
use super::sockets::{self, is_a_socket, what_a_socket_gives};
use super::symptoms::{self, Symptom};
use super::system_paths::is_a_device;
use super::temporary::SYSTEM_FOLDER;
use super::{Policy, Variables, os_text, variables};

/// For each settings file or variable, by a part of its name: words in the output of its tools.
const TOOLS: [(&[&str], &[&str]); 9] = [
    (&["npm", "yarn", "bunfig"], &["npm ", "pnpm", "yarn", "bun "]),
    (&["pip", "uv", "netrc"], &["pip", "pypi", "/simple", "user for "]),
    (&["cargo"], &["cargo", "crate", "failed to get `"]),
    (&["go/env", "goproxy", "netrc"], &["go: "]),
    (&[".m2"], &["maven", "artifact"]),
    (&["gradle"], &["gradle", "could not get"]),
    (&["bundle", "gemrc"], &["bundle", "gem "]),
    (&["conda", "mamba"], &["conda", "mamba"]),
    (&["_proxy"], &["407"]),
];

const FOLDERS_OF_KEYS: [&str; 7] =
    ["~/.ssh", "~/.gnupg", "~/.aws", "~/.kube", "~/.docker", "~/.config/gh", "~/.config/gcloud"];

/// What commands would have outside the sandbox, and do not have inside.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Withheld {
    /// The variables whose URLs have lost their credentials.
    pub variables: Vec<String>,
    /// The settings files whose credentials are left out.
    #[serde(with = "os_text::list")]
    files: Vec<PathBuf>,
    ssh_agent: Option<String>,
    docker: Option<String>,
    #[serde(with = "os_text::one")]
    home: PathBuf,
    real_home: Option<String>,
    /// What no flag can allow.
    #[serde(with = "os_text::list")]
    hidden: Vec<PathBuf>,
}

/// One of the lists under `"allow"`.
#[derive(Clone, Copy)]
enum Kind {
    Read,
    Write,
    Socket,
}

impl Withheld {
    pub fn new(
        layout: &Layout,
        home: &Path,
        policy: &Policy,
        variables: &Variables,
        mut files: Vec<PathBuf>,
    ) -> Withheld {
        let if_refused = |socket: PathBuf| {
            let is_refused = is_a_socket(&socket) && !policy.may_connect(&resolve(&socket));
            is_refused.then(|| socket.display().to_string())
        };
        files.retain(|file| !policy.may_read(&resolve(file)));
        Withheld {
            variables: Vec::new(),
            files,
            ssh_agent: variables::path(variables, "SSH_AUTH_SOCK").and_then(if_refused),
            docker: sockets::docker(variables).and_then(if_refused),
            home: home.to_owned(),
            real_home: layout.real_home.as_ref().map(|home| home.display().to_string()),
            hidden: layout.hidden.clone(),
        }
    }

    pub fn explain(&self, policy: &Policy, directory: &Path, output: &str) -> Option<String> {
        symptoms::find(output).into_iter().find_map(|symptom| match symptom {
            Symptom::Denied { paths, is_a_write } => {
                // The last path is the one that was refused. The others say who was refused it.
                self.explain_denial(policy, &directory.join(paths.first()?), is_a_write)
            }
            Symptom::Missing { paths } => {
                self.explain_absence(policy, &directory.join(paths.first()?))
            }
            Symptom::Unauthorized => self.explain_credential(output),
            Symptom::Ssh => {
                let agent = self.ssh_agent.as_ref()?;
                Some(explain_socket("your SSH agent", agent.as_ref(), "$SSH_AUTH_SOCK"))
            }
            Symptom::Docker => {
                let socket = self.docker.as_ref()?;
                Some(explain_socket("Docker", socket.as_ref(), socket))
            }
            Symptom::JavaAttach => explain_java_attach(policy),
        })
    }

    fn explain_denial(&self, policy: &Policy, path: &Path, is_a_write: bool) -> Option<String> {
        let path = resolve(path);
        let is_the_kernels = ["/proc", "/sys"].iter().any(|folder| path.starts_with(folder));
        if policy.may_write(&path) || is_a_device(&path) || is_the_kernels {
            return None;
        }
        if is_within(&path, &self.hidden) {
            return None;
        }
        if is_a_socket(&path) {
            let name = self.spell(&path);
            return (!policy.may_connect(&path)).then(|| explain_socket(&name, &path, &name));
        }
        if path.exists() && !is_a_write && !policy.may_read(&path) {
            return self.explain_read(&path);
        }
        // A file that is not a program is refused in the same words when it is run.
        if !is_a_write && path.exists() {
            return None;
        }
        self.explain_write(&path)
    }

    fn explain_read(&self, path: &Path) -> Option<String> {
        // What is refused outside the sandbox too is not the sandbox's doing.
        access(path, Access::READ_OK).ok()?;
        let name = self.spell(path);
        let remedy = remedy(Kind::Read, &name);
        let elsewhere = "set \"worktree_dir\" in .relay/runner.json to a folder outside your home";
        if self.real_home.as_ref().is_some_and(|home| path == Path::new(home)) {
            return Some(format!(
                "The sandbox did not let it list your home, as Yarn does when it finds a \
                 package.json there. Remove that file, or {elsewhere}."
            ));
        }
        if self.files.iter().any(|file| resolve(file) == path) {
            return Some(format!(
                "The sandbox did not let it read {name}, which holds a credential. If it needs \
                 none, {elsewhere}, where it will not find that file. {remedy}"
            ));
        }
        Some(format!("The sandbox did not let it read {name}. {remedy}"))
    }

    fn explain_write(&self, path: &Path) -> Option<String> {
        let nearest = path.ancestors().find(|place| place.exists())?;
        access(nearest, Access::WRITE_OK).ok()?;
        let mut allowed = nearest;
        if self.hidden.iter().any(|hidden| hidden.starts_with(nearest)) || nearest == "/" {
            // Allowing that folder would not let anything new be made in it.
            allowed = path.ancestors().find(|place| place.parent() == Some(nearest))?;
        }
        let mut words = format!("The sandbox did not let it write {}.", self.spell(path));
        if nearest == SYSTEM_FOLDER {
            words += " Inside, temporary files belong in $TMPDIR.";
        }
        if !allowed.exists() {
            words += &format!(" Create {} first.", self.spell(allowed));
        }
        Some(format!("{words} {}", remedy(Kind::Write, &self.spell(allowed))))
    }

    /// Explains a file that is missing from `$HOME` or a private `/tmp`, and is in the real one.
    fn explain_absence(&self, policy: &Policy, path: &Path) -> Option<String> {
        if policy.behind_mounts(path).exists() {
            return None;
        }
        let real = match path.strip_prefix(&self.home) {
            Ok(name) => Path::new(self.real_home.as_ref()?).join(name),
            Err(_) => path.to_owned(),
        };
        if !real.exists() || is_within(&resolve(&real), &self.hidden) {
            return None;
        }
        let name = self.spell(&real);
        if is_a_socket(&real) {
            return Some(explain_socket(&name, &real, &name));
        }
        let remedy = remedy(Kind::Read, &name);
        Some(format!("It looked for {name}, which is not there inside the sandbox. {remedy}"))
    }

    fn explain_credential(&self, output: &str) -> Option<String> {
        let output = output.to_lowercase();
        let is_used = |source: &str| {
            let source = source.to_lowercase();
            TOOLS.iter().any(|(names, words)| {
                names.iter().any(|name| source.contains(name))
                    && words.iter().any(|word| output.contains(word))
            })
        };
        if let Some(name) = self.variables.iter().find(|name| is_used(name)) {
            return Some(format!(
                "It was refused a download, and the sandbox withholds the credential in ${name}. \
                 To give that to agents, add \"pass_env\": [\"{name}\"] to .relay/runner.json."
            ));
        }
        let name = self.files.iter().map(|file| self.spell(file)).find(|name| is_used(name))?;
        Some(format!(
            "A registry refused it, and the sandbox withholds the credential in {name}. {}",
            remedy(Kind::Read, &name)
        ))
    }

    /// A path as a person would write it.
    fn spell(&self, path: &Path) -> String {
        match self.real_home.as_ref().and_then(|home| path.strip_prefix(home).ok()) {
            Some(name) => Path::new("~").join(name).display().to_string(),
            None => path.display().to_string(),
        }
    }
}

fn explain_java_attach(policy: &Policy) -> Option<String> {
    if policy.may_write(&resolve(SYSTEM_FOLDER.as_ref())) {
        return None;
    }
    Some(format!(
        "The sandbox did not let Java make a socket in {SYSTEM_FOLDER}, which Mockito and the like \
         need unless they are loaded with -javaagent. {}",
        remedy(Kind::Write, SYSTEM_FOLDER)
    ))
}

fn explain_socket(what: &str, socket: &Path, name: &str) -> String {
    format!(
        "The sandbox did not let it reach {what}. With that, agents can {}. {}",
        what_a_socket_gives(socket),
        remedy(Kind::Socket, name)
    )
}

fn remedy(kind: Kind, name: &str) -> String {
    let (flag, list) = match kind {
        Kind::Read => ("--allow-read", "read"),
        Kind::Write => ("--allow", "write"),
        Kind::Socket => ("--allow", "sockets"),
    };
    // Relay fills in `~` and variables itself, so quotes do them no harm.
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "~/._-+@".contains(c));
    let argument =
        if is_plain { name.to_owned() } else { format!("'{}'", name.replace('\'', r"'\''")) };
    let holds_keys = FOLDERS_OF_KEYS.iter().any(|folder| Path::new(name).starts_with(folder));
    let warning = if holds_keys { "Agents would then have the keys in it. " } else { "" };
    format!(
        "{warning}To allow it, use `relay up {flag} {argument}`, or add \"allow\": \
         {{\"{list}\": [{}]}} to .relay/runner.json.",
        serde_json::Value::from(name)
    )
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixListener;

    use super::*;

    /// Checks the flag that is named for an output, in which `TOP` stands for the test's folder.
    #[track_caller]
    fn check(output: &str, expected: Option<&str>) {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        for name in ["real/data/f", "real/.toolrc", "real/relay/key", "tools/f", "tree/f", "home/f"]
        {
            std::fs::create_dir_all(top.join(name).parent().unwrap()).unwrap();
            std::fs::write(top.join(name), "").unwrap();
        }
        let _socket = UnixListener::bind(top.join("socket")).unwrap();
        let policy = Policy {
            read: vec![top.join("tools")],
            write: vec![top.join("tree"), top.join("home")],
            ..Policy::default()
        };
        let withheld = Withheld {
            variables: Vec::new(),
            files: vec![top.join("real/.npmrc")],
            ssh_agent: Some("/agent".to_owned()),
            docker: Some("/run/docker.sock".to_owned()),
            home: top.join("home"),
            real_home: Some(top.join("real").display().to_string()),
            hidden: vec![top.join("real/relay")],
        };
        let top_text = top.to_str().unwrap();
        let words = withheld.explain(&policy, &top.join("tree"), &output.replace("TOP", top_text));
        let flag = words.map(|words| {
            let flag = words.split("`relay up ").nth(1).unwrap().split('`').next().unwrap();
            flag.replace(top_text, "TOP")
        });
        assert_eq!(flag.as_deref(), expected, "{output}");
    }

    #[test]
    fn a_refused_path_is_named_with_its_flag() {
        let read = Some("--allow-read ~/data/f");
        check("cat: TOP/real/data/f: Permission denied\nmake: *** [test] Error 1\n", read);
        check("cat: ../real/data/f: Permission denied\n", read);
        check(
            "error: could not load Cargo configuration\n\nCaused by:\n  failed to read \
             configuration file `TOP/real/data/f`\n\nCaused by:\n  Permission denied (os error 13)\n",
            read,
        );
        check(
            "=== FAILURES ===\n>  assert open(name).read()\nE  PermissionError: [Errno 13] \
             Permission denied: 'TOP/real/data/f'\n\n1 failed in 0.03s\n",
            read,
        );
        check(
            "--- FAIL: TestA (0.00s)\n    a_test.go:9: open TOP/real/data/f: permission denied\nFAIL\n",
            read,
        );
        check(
            "Error: EACCES: permission denied, mkdir 'TOP/real/data/a/b'\n    at x (node:fs:1)\n",
            Some("--allow ~/data"),
        );
        check(
            "./t.sh: 3: cannot create TOP/tools/f: Permission denied",
            Some("--allow TOP/tools/f"),
        );
        check("mkdir: cannot create 'TOP/real/new/a': Permission denied", Some("--allow ~/new"));
        check("Error: connect EACCES TOP/socket", Some("--allow TOP/socket"));
        check("cat: TOP/home/.toolrc: No such file or directory", Some("--allow-read ~/.toolrc"));
    }

    #[test]
    fn a_withheld_credential_agent_or_docker_is_named_with_its_flag() {
        check(
            "npm error code E401\nnpm error Unable to authenticate",
            Some("--allow-read ~/.npmrc"),
        );
        check(
            "git@host: Permission denied (publickey).\nfatal: Could not read from remote repository.",
            Some("--allow '$SSH_AUTH_SOCK'"),
        );
        check(
            "permission denied while trying to connect to the Docker daemon socket at unix:///x",
            Some("--allow /run/docker.sock"),
        );
    }

    #[test]
    fn java_is_told_of_tmp_if_it_cannot_attach_and_that_is_refused() {
        for output in [
            "Caused by: java.lang.IllegalStateException: Could not self-attach to current VM \
             using external process\n\t... 20 more\n",
            "AttachNotSupportedException: Unable to open socket file /tmp/.java_pid4657: target",
            "[ERROR]   ATest.a:9 expected: <1> but was: <2>\n[ERROR]   BTest.b » IllegalState Could \
             not initialize plugin: interface org.mockito.plugins.MockMaker (alternate: null)\n",
        ] {
            check(output, Some("--allow /tmp"));
        }
        let policy = Policy { write: vec![resolve(SYSTEM_FOLDER.as_ref())], ..Policy::default() };
        assert_eq!(explain_java_attach(&policy), None);
    }

    #[test]
    fn a_failure_that_is_not_the_sandboxs_doing_is_not_explained() {
        for output in [
            "warning: unable to access 'TOP/real/data/f': Permission denied\n",
            "cat: TOP/real/data/f: Permission denied\nFAIL: sum\n",
            "cat: TOP/real/data/f: Permission denied\nthe sum is wrong\n",
            "FAIL: sum\nrm: cannot remove 'TOP/real/data/f': Permission denied\n",
            "Error: EACCES: permission denied, open 'TOP/real/data/f'\n2 tests failed\n",
            "Error: EACCES, open 'TOP/real/data/f'\nAssertionError: 1 != 2\n",
            "sh: 1: ./f: Permission denied\n",
            "sh: 1: TOP/tools/f: Permission denied\n",
            "cat: TOP/real/relay/key: Permission denied\n",
            "cat: TOP/home/.absent: No such file or directory\n",
            "cat: TOP/real/data/absent: No such file or directory\n",
            "Error: Request failed with status code 401\n",
            "> npm test\nFAIL login.test.js\nError: Request failed with status code 401\n\
             npm error Lifecycle script `test` failed\n",
        ] {
            check(output, None);
        }
    }
}
