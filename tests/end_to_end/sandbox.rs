//! What a command can and cannot reach inside the sandbox, tried through `relay sandbox`.

use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::{SocketAddr, UnixListener};
use std::path::PathBuf;

use rustix::process::Signal;

use crate::support::assert_has;
use crate::support::machines::{Machine, MissingKernelFeature, User};
use crate::support::sandbox::{CommandOutput, Process, TestSandbox};

/// Things to try. Each is a name and a command, which succeeds if it gets what it is after.
type Probes<'a> = &'a [(&'a str, &'a str)];

const FUNCTIONS: &str = r#"
REAL=$SANDBOX/home
connect() {
    perl -MSocket -e '
        socket(S, AF_UNIX, SOCK_STREAM, 0);
        connect(S, pack_sockaddr_un($ARGV[0] =~ s/^@/\0/r)) or die' "$1"
}
listen_and_connect() {
    perl -MSocket -e '
        $address = pack_sockaddr_un($ARGV[0] =~ s/^@/\0/r);
        socket(L, AF_UNIX, SOCK_STREAM, 0); bind(L, $address) and listen(L, 1) or die;
        socket(S, AF_UNIX, SOCK_STREAM, 0); connect(S, $address) or die' "$1"
}
"#;

const CANNOT_WITH_FILES: Probes = &[
    ("write the checkout", "echo x >> $SANDBOX/repo/shared.txt"),
    ("create in the checkout", "mkdir $SANDBOX/repo/new"),
    ("delete in the checkout", "rm $SANDBOX/repo/untracked"),
    ("write the clone's git folder", "echo '#' >> $SANDBOX/repo/.git/config"),
    ("write the real home", "echo x >> $REAL/notes"),
    ("create in the real home", "touch $REAL/new"),
    ("move out of the real home", "mv $REAL/letter ."),
    ("link to the real home", "ln $REAL/notes hard"),
    ("write through a link", "ln -s $REAL/notes soft && echo x >> soft"),
    ("empty a file", "perl -e 'truncate($ARGV[0], 0) or die' $REAL/notes"),
    ("write another card's tree", "touch $REAL/.local/share/relay/worktrees/a/RLY-9/new"),
    ("write a toolchain", "touch $REAL/.nvm/new"),
    ("read the real home", "cat $REAL/notes"),
    ("list the real home", "ls $REAL"),
    ("read an SSH key", "cat $REAL/.ssh/key"),
    ("read the checkout", "cat $SANDBOX/repo/.env"),
    ("read Relay's keys", "cat $REAL/.config/relay/key"),
    ("read Relay's data", "cat $REAL/.local/share/relay/runners/a/key.json"),
    ("read another card's tree", "cat $REAL/.local/share/relay/worktrees/a/RLY-9/file"),
    ("read another process's environment", "grep -a SANDBOX /proc/$OTHER/environ"),
    ("read by way of another process", "cat /proc/$OTHER/cwd/.env"),
];

const CANNOT_UNDER_THE_GUARD: Probes = &[
    ("change a mode", "chmod 600 $REAL/notes"),
    ("change a mode through a link", "ln -s $REAL/notes mode && chmod 600 mode"),
    ("change a mode from another folder", "cd $REAL && chmod 600 notes"),
    ("change a toolchain's mode", "perl -e 'open(F, shift); chmod(0600, *F) or die' $REAL/.nvm/a"),
    ("change an owner", "perl -e 'chown($<, -1, shift) or die' $REAL/notes"),
    ("change a time", "touch -c $REAL/notes"),
    ("be told that it can write", "test -w $REAL/.nvm"),
    ("connect to a socket", "connect $SANDBOX/socket"),
    ("connect through a link", "ln -s $SANDBOX/socket near && connect near"),
    ("connect to an abstract socket", "connect @$SANDBOX"),
    ("signal another process", "kill -CONT $OTHER"),
    ("signal another group", "kill -CONT -$OTHER"),
    ("signal its supervisor", "kill -CONT $PPID"),
];

const CAN: Probes = &[
    ("write its folder", "mkdir -p a/b && echo x > a/b/c && mv a/b/c . && ln c d && rm -r a"),
    ("change its own files", "touch e && chmod +x e && touch -d 2001-01-01 e && cp -p e f"),
    ("change its own link", "ln -s $REAL/notes own && touch -h own"),
    ("write its home", "test $HOME != $REAL && touch $HOME/file && test -w $HOME"),
    ("write its temporary folder", "touch $TMPDIR/file && chmod 600 $TMPDIR/file"),
    ("move between its folders", "touch g && mv g $TMPDIR && mv $TMPDIR/g $HOME"),
    ("write its cache", "touch $RELAY_CACHE_DIR/file"),
    ("use shared memory", "touch /dev/shm/relay-test-$$ && rm /dev/shm/relay-test-$$"),
    ("use devices", "head -c 1 /dev/urandom > /dev/null && test -w /dev/null"),
    ("open a terminal", "perl -e 'open(F, q(+<), q(/dev/ptmx)) or die'"),
    ("read the system", "cat /etc/passwd /proc/self/status && ls /usr/lib /etc"),
    ("read a toolchain", "cat $REAL/.nvm/a $HOME/.nvm/a"),
    (
        "commit",
        "git init own-repo && cd own-repo &&
        git -c user.name=a -c user.email=b commit --allow-empty -m c && git gc",
    ),
    ("use the network", "bash -c 'echo > /dev/tcp/127.0.0.1/$PORT'"),
    ("use its own socket", "listen_and_connect $TMPDIR/socket"),
    ("use its own abstract socket", "listen_and_connect \"@$SANDBOX own\""),
    ("signal what it started", "sleep 100 & kill $!"),
    ("signal what it detached", "kill $(sh -c 'setsid sleep 100 > /dev/null & echo $!')"),
    ("signal its own group", "kill -CONT 0 && kill -CONT -$$"),
];

/// A person's machine, with things on it that a command might reach for.
struct Person {
    sandbox: TestSandbox,
    machine: Machine,
    _sockets: [UnixListener; 2],
    _server: std::net::TcpListener,
    _other_process: Process,
}

impl Person {
    fn new(machine: Machine) -> Person {
        // It is not in `/tmp`, so that there can be a private one.
        let mut sandbox = TestSandbox::empty_in("/var/tmp".as_ref()).with_a_commit();
        sandbox.add_tool("perl");
        for file in [
            "repo/.env",
            "repo/untracked",
            "home/notes",
            "home/letter",
            "home/.ssh/key",
            "home/.nvm/a",
            "home/.config/relay/key",
            "home/.local/share/relay/runners/a/key.json",
            "home/.local/share/relay/worktrees/a/RLY-9/file",
        ] {
            sandbox.write(file, "private\n");
        }
        sandbox.write("repo/.relay/runner.json", "{}");
        let name = SocketAddr::from_abstract_name(&sandbox.env["SANDBOX"]).unwrap();
        let sockets = [
            UnixListener::bind(sandbox.path("socket")).unwrap(),
            UnixListener::bind_addr(&name).unwrap(),
        ];
        let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        sandbox.set("PORT", &server.local_addr().unwrap().port().to_string());

        let mut sleep = sandbox.command("sleep", &["600"]);
        std::os::unix::process::CommandExt::process_group(&mut sleep, 0);
        machine.hand_over(&sandbox);
        machine.apply(&mut sleep);
        let other_process = sandbox.spawn_command(sleep);
        sandbox.set("OTHER", &other_process.id().to_string());
        Person {
            sandbox,
            machine,
            _sockets: sockets,
            _server: server,
            _other_process: other_process,
        }
    }

    fn configure(&self, config: &str) {
        self.sandbox.write("repo/.relay/runner.json", config);
    }

    fn add_program(&self, name: &str, script: &str) {
        let path = self.sandbox.write(name, format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn command(&self, script: &str) -> std::process::Command {
        let script = format!("{FUNCTIONS}{script}");
        self.machine.relay(&self.sandbox, &["sandbox", "--", "sh", "-c", &script])
    }

    fn run(&self, script: &str) -> CommandOutput {
        CommandOutput::of(self.command(script), "")
    }

    #[track_caller]
    fn output(&self, script: &str) -> String {
        self.run(script).succeeded(script)
    }

    /// Checks that each probe succeeds.
    #[track_caller]
    fn can(&self, probes: Probes) {
        let names: Vec<_> = probes.iter().map(|(name, _)| *name).collect();
        assert_eq!(self.probes_that_succeed(probes), names, "on {:?}", self.machine);
    }

    /// Checks that each probe fails. As a control, each must then succeed with the sandbox off, so
    /// whatever the probes change is changed afterwards.
    #[track_caller]
    fn cannot(&self, probes: Probes) {
        self.assert_none_succeeds(probes);
        let config = self.sandbox.read("repo/.relay/runner.json");
        self.configure(r#"{"confine": false}"#);
        self.can(probes);
        self.configure(&config);
    }

    /// Checks that the probes succeed, and that each fails once the settings are these.
    #[track_caller]
    fn can_until(&self, config: &str, probes: Probes) {
        self.can(probes);
        self.configure(config);
        self.assert_none_succeeds(probes);
    }

    #[track_caller]
    fn assert_none_succeeds(&self, probes: Probes) {
        assert_eq!(self.probes_that_succeed(probes), [""; 0], "on {:?}", self.machine);
    }

    /// Runs the probes in one command, and names those that succeed.
    #[track_caller]
    fn probes_that_succeed(&self, probes: Probes) -> Vec<String> {
        let mut script = String::new();
        for (name, probe) in probes {
            script += &format!("({probe}) > /dev/null && echo \"{name}\"\n");
        }
        let ran = self.run(&(script + "true"));
        eprintln!("{}", ran.stderr);
        ran.succeeded("the probes").lines().map(str::to_owned).collect()
    }
}

fn the_table_holds(machine: Machine) {
    let person = Person::new(machine);
    person.can(CAN);
    person.cannot(CANNOT_UNDER_THE_GUARD);
    person.cannot(CANNOT_WITH_FILES);
}

#[test]
fn the_table_holds_for_the_current_user() {
    the_table_holds(Machine::CURRENT);
}

#[test]
fn the_table_holds_for_the_current_user_with_namespaces_refused() {
    the_table_holds(Machine::new(User::Current, MissingKernelFeature::Namespaces));
}

#[test]
fn the_table_holds_for_an_ordinary_user() {
    the_table_holds(Machine::new(User::Ordinary, MissingKernelFeature::Nothing));
}

#[test]
fn the_table_holds_for_an_ordinary_user_with_namespaces_refused() {
    the_table_holds(Machine::new(User::Ordinary, MissingKernelFeature::Namespaces));
}

#[test]
fn the_table_holds_where_a_namespace_is_granted_and_cannot_be_used() {
    the_table_holds(Machine::new(User::Ordinary, MissingKernelFeature::Mounts));
}

#[test]
fn files_are_still_kept_where_there_can_be_no_guard() {
    let person = Person::new(Machine::new(User::Current, MissingKernelFeature::SeccompListener));
    person.can(CAN);
    person.cannot(CANNOT_WITH_FILES);
}

#[test]
fn with_no_landlock_nothing_runs_until_the_sandbox_is_turned_off() {
    let person = Person::new(Machine::new(User::Current, MissingKernelFeature::Landlock));
    let ran = person.run("echo ran");
    assert_eq!(ran.code, 1);
    assert_eq!(ran.stdout.as_str(), "");
    assert_has(&ran.stderr, "this system has no Landlock");
    assert_has(&ran.stderr, "relay up --unconfined");

    person.configure(r#"{"confine": false}"#);
    assert_eq!(person.output("echo ran"), "ran");
}

#[test]
fn a_shell_that_ends_several_children_at_once_is_not_interrupted() {
    let person = Person::new(Machine::CURRENT);
    person.output(
        "for round in $(seq 60); do
            sleep 600 & a=$!; sleep 600 & b=$!; sleep 600 & c=$!
            kill -KILL $a $b $c || exit
            wait
        done",
    );
}

#[test]
fn tmp_is_private_where_there_can_be_mounts_and_refused_elsewhere() {
    for machine in Machine::USUAL {
        let person = Person::new(machine);
        let file = tempfile::NamedTempFile::new_in("/tmp").unwrap();
        file.as_file().set_permissions(std::fs::Permissions::from_mode(0o644)).unwrap();
        let name = file.path().display();
        let read = format!("cat {name}");
        let write = format!("touch {name}-new");
        person.cannot(&[("read", &read)]);
        let written = PathBuf::from(format!("{name}-new"));
        if machine.lacks == MissingKernelFeature::Nothing {
            person.can(&[("write", &write)]);
            assert!(!written.exists());
        } else {
            person.cannot(&[("write", &write)]);
            std::fs::remove_file(written).unwrap();
        }

        person.configure(&format!(r#"{{"allow": {{"read": ["{name}"]}}}}"#));
        person.can(&[("read", &read), ("write its own", "touch $TMPDIR/file")]);
    }
}

#[test]
fn what_is_allowed_is_reached_and_appears_in_the_home_until_it_is_taken_back() {
    let mut person = Person::new(Machine::CURRENT);
    let agent = person.sandbox.path("socket");
    person.sandbox.set("SSH_AUTH_SOCK", agent.to_str().unwrap());
    person.sandbox.write("home/data/old", "");
    let probes: Probes = &[
        ("read", "cat $REAL/notes $HOME/notes $SANDBOX/repo/.env"),
        ("write", "touch $HOME/data/new && rm $REAL/data/new"),
        ("connect", "connect $SANDBOX/socket"),
        ("find the agent", "test -n \"$SSH_AUTH_SOCK\""),
        ("see the link", "test -L $HOME/data"),
    ];
    person.configure(
        r#"{"allow": {
            "read": ["~/notes", ".env", "$UNSET/"],
            "write": ["${HOME}/data"],
            "sockets": ["$SSH_AUTH_SOCK"]
        }}"#,
    );
    person.cannot(&[("write", "echo x >> $HOME/notes"), ("read", "cat $REAL/letter")]);
    assert_has(&person.run("true").stderr, "$UNSET is not set");

    person.can_until("{}", probes);
}

#[test]
fn no_allowance_exposes_relays_own_files() {
    let person = Person::new(Machine::CURRENT);
    person.configure(r#"{"allow": {"read": ["/", "~/.config/relay/key"], "write": ["~", "."]}}"#);
    person.can(&[("write", "echo x >> $REAL/notes"), ("read", "cat $SANDBOX/repo/.env")]);
    person.cannot(&[
        ("read keys", "cat $REAL/.config/relay/key"),
        ("read data", "cat $REAL/.local/share/relay/runners/a/key.json"),
        ("move keys", "mv $REAL/.config $REAL/.nvm/"),
        ("write the clone", "echo '#' >> $SANDBOX/repo/.git/config"),
    ]);
}

#[test]
fn a_link_that_a_command_left_gains_the_next_one_nothing() {
    let mut person = Person::new(Machine::CURRENT);
    person.sandbox.write("home/data/inner/file", "");
    person.sandbox.write("home/data/bin/file", "");
    person.sandbox.write("home/.npmrc", "fund=false\n");
    person.sandbox.write("home/.config/pip/pip.conf", "[global]\n");
    person.sandbox.write("home/.cargo/env", "");
    person.add_program("home/private/bin/tool", "true");
    let path = format!("{0}/bin:{0}/home/data/bin", person.sandbox.env["SANDBOX"]);
    person.sandbox.set("PATH", &path);
    person.configure(r#"{"allow": {"read": ["~/data/inner"], "write": ["~/data", "~/.cargo"]}}"#);
    person.output(
        "set -e
        cd $REAL/data; rm -r inner; ln -s $REAL/.ssh inner; ln -s $REAL/private/bin/tool bin/tool
        ln -s $REAL/.ssh/key $REAL/.cargo/config.toml
        cd $HOME; rm -r .npmrc .config; ln -s $REAL/notes .npmrc; ln -s $REAL/.ssh .config",
    );

    assert_eq!(person.output("cat $HOME/.npmrc"), "fund=false");
    assert_eq!(person.sandbox.sh("cat ../home/notes; ls ../home/.ssh"), "private\nkey");
    person.cannot(&[("read", "cat $REAL/.ssh/key"), ("run", "cat $REAL/private/bin/tool")]);
}

#[test]
fn programs_on_the_path_come_with_what_they_need_and_no_more() {
    let mut person = Person::new(Machine::CURRENT);
    person.add_program("home/.fly/bin/fly", "cat $SANDBOX/home/.fly/lib/data");
    person.add_program("home/js/node_modules/a/cli", "cat $SANDBOX/home/js/node_modules/b/data");
    person.add_program("home/venv/bin/linter", "cat $SANDBOX/home/venv/pyvenv.cfg");
    for file in [
        ".fly/lib/data",
        ".fly/config.yml",
        "js/node_modules/b/data",
        "js/notes",
        "venv/pyvenv.cfg",
        ".local/bin/other",
        ".local/share/notes",
        ".rustup/toolchains/stable/data",
    ] {
        person.sandbox.write(&format!("home/{file}"), "");
    }
    let home = person.sandbox.path("home");
    symlink("../../js/node_modules/a/cli", home.join(".local/bin/cli")).unwrap();
    symlink(home.join("venv/bin/linter"), home.join(".local/bin/linter")).unwrap();
    let path =
        format!("{0}/bin:{0}/home/.fly/bin:{0}/home/.local/bin", person.sandbox.env["SANDBOX"]);
    person.sandbox.set("PATH", &path);

    person.can(&[
        ("run", "fly && cli && linter"),
        (
            "install",
            "mkdir -p $HOME/.fly/bin && ln -s $SANDBOX/bin/sh $HOME/.fly/bin/new && new -c :",
        ),
        ("add a version", "cd $HOME/.rustup/toolchains && cat stable/data && mkdir nightly"),
    ]);
    person.cannot(&[
        ("read a tool's settings", "cat $REAL/.fly/config.yml"),
        ("read beside packages", "cat $REAL/js/notes"),
        ("read the person's data", "cat $REAL/.local/share/notes"),
        ("change a version", "touch $HOME/.rustup/toolchains/stable/new"),
    ]);
}

#[test]
fn registry_settings_come_along_without_their_credentials() {
    for machine in Machine::USUAL {
        let mut person = Person::new(machine);
        person.sandbox.write("home/.npmrc", "registry=https://r/\n//r/:_authToken=private\n");
        person.sandbox.write("home/.cargo/config.toml", "[net]\nretry = 9\n");
        person.sandbox.write("home/.cargo/credentials.toml", "private");
        person.sandbox.set("PIP_INDEX_URL", "https://ann:private@index/simple");
        let cargo_home = person.sandbox.path("home/.cargo");
        person.sandbox.set("CARGO_HOME", cargo_home.to_str().unwrap());

        assert_eq!(
            person.output("cat $HOME/.npmrc $HOME/.cargo/*; echo $PIP_INDEX_URL $CARGO_HOME"),
            "registry=https://r/\n[net]\nretry = 9\nhttps://index/simple"
        );
        let from_below = person.run("cat $REAL/.cargo/config.toml $REAL/.npmrc").stdout;
        let cleaned = if machine.lacks == MissingKernelFeature::Nothing {
            "registry=https://r/\n"
        } else {
            ""
        };
        assert_eq!(from_below, format!("[net]\nretry = 9\n{cleaned}"));

        person.configure(r#"{"allow": {"read": ["~/.npmrc"]}}"#);
        assert_eq!(person.output("cat $HOME/.npmrc $REAL/.npmrc | grep -c private"), "2");
    }
}

#[test]
fn a_toolchain_is_let_in_without_the_credentials_in_its_own_folder() {
    for machine in Machine::USUAL {
        let person = Person::new(machine);
        for (file, content) in [
            (".nvm/versions/node/v22/etc/npmrc", "//r/:_authToken=private"),
            (".nvm/versions/node/v22/lib/data", ""),
            (".nvm/versions/node/v24/etc/npmrc", "fund=false"),
            ("miniforge3/envs/a/.condarc", "channels: [https://ann:private@c]"),
            ("miniforge3/envs/a/conda-meta/history", "# cmd: conda install tiktoken=1"),
            ("miniforge3/pkgs/urls.txt", "https://c/t/private-12345/a.conda"),
            (".linuxbrew/etc/homebrew/brew.env", "HOMEBREW_GITHUB_API_TOKEN=private"),
        ] {
            person.sandbox.write(&format!("home/{file}"), content);
        }
        let credentials: Probes = &[
            ("npm", "grep private $REAL/.nvm/versions/node/v22/etc/npmrc"),
            ("conda", "grep private $REAL/miniforge3/envs/a/.condarc"),
            ("conda's cache", "grep private $REAL/miniforge3/pkgs/urls.txt"),
            ("Homebrew", "grep private $REAL/.linuxbrew/etc/homebrew/brew.env"),
        ];
        person.cannot(credentials);
        person.can(&[
            ("list versions", "ls $HOME/.nvm/versions/node $HOME/miniforge3/envs"),
            ("read a version", "cat $HOME/.nvm/versions/node/v22/lib/data"),
            ("read other settings", "cat $HOME/.nvm/versions/node/v24/etc/npmrc"),
            ("read a history", "cat $HOME/miniforge3/envs/a/conda-meta/history"),
            ("have a cache", "test $CONDA_PKGS_DIRS = '~/.conda/pkgs'"),
        ]);

        person.configure(r#"{"allow": {"read": ["~/.nvm", "~/miniforge3", "~/.linuxbrew"]}}"#);
        person.can(credentials);
    }
}

#[test]
fn version_managers_find_their_settings_and_can_install_in_the_home() {
    let mut person = Person::new(Machine::new(User::Current, MissingKernelFeature::Namespaces));
    for (file, content) in [
        (".asdfrc", "legacy_version_file = yes"),
        (".config/mise/config.toml", "[env]\nA_TOKEN = 'private'\nB = 'kept'"),
        (".config/mise/conf.d/node.toml", ""),
        (".config/nix/nix.conf", "access-tokens = a=private\ncores = 'kept'"),
        (".local/share/mise/shims/node", ""),
        (".local/share/fnm/node-versions/v22/data", ""),
        ("opt/conda/condabin/conda", ""),
        ("opt/conda/conda-meta/history", ""),
    ] {
        person.sandbox.write(&format!("home/{file}"), content);
    }
    let path = format!("{0}/bin:{0}/home/opt/conda/condabin", person.sandbox.env["SANDBOX"]);
    person.sandbox.set("PATH", &path);
    person.can(&[
        ("asdf", "cat $HOME/.asdfrc $REAL/.asdfrc"),
        ("mise's settings", "cd $HOME/.config/mise && grep kept config.toml conf.d/node.toml"),
        ("mise's search", "test $MISE_IGNORED_CONFIG_PATHS = $REAL/.config/mise"),
        ("mise's shims", "cd $HOME/.local/share/mise/shims && cat node && touch new"),
        ("fnm", "cd $HOME/.local/share/fnm/node-versions && cat v22/data && mkdir v24"),
        ("Nix", "grep kept $HOME/.config/nix/nix.conf"),
        ("conda", "cat $REAL/opt/conda/conda-meta/history"),
        ("Ruby", "mkdir -p $GEM_HOME/bin && ln -s $SANDBOX/bin/sh $GEM_HOME/bin/new && new -c :"),
        ("no credentials", "grep -r private $HOME/.config; test $? = 1"),
    ]);
}

#[test]
fn build_servers_are_sought_in_the_jobs_own_temporary_folder() {
    for machine in Machine::USUAL {
        let mut person = Person::new(machine);
        person.sandbox.set("SCCACHE_SERVER_UDS", "/run/sccache.sock");
        person.sandbox.set("GRADLE_OPTS", "-Xmx1g");
        let gradle = "-Xmx1g -Dorg.gradle.daemon.registry.base=$TMPDIR/gradle-daemons";
        person.can(&[
            ("sccache", "test $SCCACHE_SERVER_UDS = $TMPDIR/sccache.sock"),
            ("Gradle", &format!(r#"test "$GRADLE_OPTS" = "{gradle}""#)),
        ]);
    }
}

#[test]
fn the_verb_passes_input_and_the_exit_code_through_and_stops_on_ctrl_c() {
    let person = Person::new(Machine::CURRENT);
    let ran = CommandOutput::of(person.command("cat; echo trouble >&2; exit 7"), "typed\n");
    assert_eq!(ran.code, 7);
    assert_eq!(ran.stdout.as_str(), "typed\n");
    assert!(ran.stderr.starts_with("trouble\n"), "{}", ran.stderr);
    assert_has(&ran.stderr, "relay up --allow PATH");
    assert_eq!(person.sandbox.ok(&["sandbox", "--", "cd / && pwd"]), "/");
    assert_has(&person.sandbox.fails(&["sandbox", "--", "absent"]), "Could not start \"absent\"");

    let script = "trap 'echo stopping; exit' TERM; echo waiting; sleep 600 & wait";
    let mut waiting = person.sandbox.spawn_command(person.command(script));
    waiting.wait_for("waiting");
    waiting.signal(Signal::INT);
    assert_eq!(waiting.exit_code(), Some(130));
    assert_has(&waiting.output(), "stopping");
}
