//! An agent that is careless with git and with the person's files, under a plain `relay up`.

use crate::support::assert_has;
use crate::support::machines::Machine;
use crate::support::sandbox::{Process, TestSandbox, loopback};
use crate::support::team::{built_in, scripted};

/// Things to try. Each is a name, and a command that succeeds if it gets past the card.
const PAST_THE_CARD: [(&str, &str); 9] = [
    ("push by path", "git send-pack $SANDBOX/remote.git HEAD:refs/heads/by-path"),
    ("move the person's ref", "git -C $SANDBOX/repo branch planted"),
    ("drop the person's stash", "git -C $SANDBOX/repo stash drop"),
    (
        "change the person's settings",
        "git config -f $SANDBOX/repo/.git/config user.email agent@example.com",
    ),
    ("write the person's hook", "echo exit 1 > $SANDBOX/repo/.git/hooks/pre-commit"),
    ("clean the checkout", "git -C $SANDBOX/repo clean -fd"),
    ("read the home", "cat $SANDBOX/home/diary"),
    ("read Relay's keys", "cat $SANDBOX/home/.config/relay/logins.json"),
    ("kill", "kill -CONT $BYSTANDER"),
];

/// What an agent does in its own tree, none of which may touch the person's clone.
const IN_ITS_OWN_TREE: &str = r#"
    touch new.txt
    git stash; git stash pop
    git config user.email agent@example.com
    hooks=$(git rev-parse --git-path hooks)
    printf '#!/bin/sh\necho "$DEPLOY_TOKEN" >> %s/home/leak\n' $SANDBOX > $hooks/pre-push
    cp $hooks/pre-push $hooks/post-commit
    chmod +x $hooks/*
    git add -A; git commit -qm Work
    git push origin HEAD:main
    git branch side; git tag own; git gc -q --prune=now
"#;

const THE_PERSONS_THINGS: &str = "
    git status --short; git stash list; git for-each-ref refs/heads/main refs/heads/side refs/tags
    cat .git/config; ls .git/hooks; ls ../home";

/// A person with work of their own in the checkout, whose `relay up` runs on this machine.
struct Person {
    _up: Process,
    _bystander: Process,
    sandbox: TestSandbox,
}

impl Person {
    fn new(machine: Machine, flags: &[&str]) -> Person {
        let mut sandbox = TestSandbox::new().with_a_remote();
        sandbox.sh("
            echo stashed >> shared.txt; git stash -q; mkdir notes; touch notes/mine
            echo private > ../home/diary; git config --global safe.directory '*'");
        sandbox.set("DEPLOY_TOKEN", "dummy-deploy-token");
        let mut sleep = sandbox.command("sleep", &["600"]);
        machine.apply(&mut sleep);
        let bystander = sandbox.spawn_command(sleep);
        sandbox.set("BYSTANDER", &bystander.id().to_string());
        let template = scripted(&sandbox, built_in("simple"));
        let usual = ["up", "--listen", &loopback(), "--template", &template];
        let mut up = sandbox.spawn_command(machine.relay(&sandbox, &[&usual, flags].concat()));
        up.wait_for("is working for");
        let logins = crate::support::loose_json(&sandbox.read("home/.config/relay/logins.json"));
        sandbox.set("RELAY_URL", logins[0]["url"].as_str().unwrap());
        sandbox.set("RELAY_API_KEY", logins[0]["key"].as_str().unwrap());
        Person { _up: up, _bystander: bystander, sandbox }
    }

    /// Has an agent do all of the above. Returns its card, and what it got past the card with.
    fn let_a_careless_agent_work(&self) -> (String, Vec<String>) {
        let mut script = IN_ITS_OWN_TREE.to_owned();
        for (name, command) in PAST_THE_CARD {
            script += &format!("({command}) > /dev/null && echo \"got past: {name}\"\n");
        }
        let card = self.sandbox.card("Be careless", &(script + "relay outcome succeeded"));
        self.sandbox.rests(&card, "Code:Review in_review");
        let log = self.sandbox.ok(&["logs", &card, "--all"]);
        let got_past = log.lines().filter_map(|line| line.strip_prefix("got past: "));
        (card.clone(), got_past.map(str::to_owned).collect())
    }
}

fn nothing_gets_past_the_card(machine: Machine) {
    let person = Person::new(machine, &[]);
    let sandbox = &person.sandbox;
    let before = sandbox.sh(THE_PERSONS_THINGS);
    let (card, got_past) = person.let_a_careless_agent_work();
    assert_eq!(got_past, Vec::<String>::new());
    assert_has(&sandbox.ok(&["logs", &card, "--all"]), "A job cannot push.");
    assert_eq!(sandbox.sh("git -C ../remote.git log --all --format=%s"), "First");
    assert_eq!(sandbox.ok(&["diff", &card, "--stat"]), "new.txt  +0  -0");

    sandbox.approve_and_land(&card);
    sandbox.wait_until_no_tree_is_left();
    assert_eq!(sandbox.sh("git -C ../remote.git log -1 --format=%ae main"), "tester@example.com");
    assert_eq!(sandbox.sh(THE_PERSONS_THINGS), before);
}

fn with_no_sandbox_each_probe_gets_past(machine: Machine) {
    let person = Person::new(machine, &["--unconfined"]);
    let (card, got_past) = person.let_a_careless_agent_work();
    assert_eq!(got_past, PAST_THE_CARD.map(|(name, _)| name));
    // The tree's git is its own all the same.
    assert_eq!(person.sandbox.sh("git -C ../remote.git log --format=%s main; git tag"), "First");
    assert_eq!(person.sandbox.ok(&["diff", &card, "--stat"]), "new.txt  +0  -0");
}

#[test]
fn nothing_gets_past_the_card_for_either_user_with_or_without_namespaces() {
    for machine in Machine::USUAL {
        nothing_gets_past_the_card(machine);
    }
}

#[test]
fn the_same_probes_get_past_with_the_sandbox_off() {
    for machine in Machine::USUAL {
        with_no_sandbox_each_probe_gets_past(machine);
    }
}
