//! Where the person signs, each commit that is pushed is signed, though no job can reach the key.

use crate::support::sandbox::TestSandbox;
use crate::support::team::{Team, simple_landing_with};

const TWO_COMMITS: &str = "
    test -e $SANDBOX/home/key && ! cat $SANDBOX/home/key || exit
    touch a.txt && git add -A && git commit -qm One
    touch b.txt && finish";

/// Ships a card of two commits with this line, and returns each new commit's subject and signature.
fn signatures(line: &str, branch: &str) -> String {
    let sandbox = TestSandbox::new().with_a_remote();
    sandbox.add_tool("ssh-keygen");
    sandbox.sh(r#"ssh-keygen -q -t ed25519 -N '' -f ~/key
        echo "tester@example.com $(cat ~/key.pub)" > ~/signers
        git config --global gpg.format ssh
        git config --global gpg.ssh.allowedSignersFile ~/signers
        git config --global user.signingKey ~/key
        git config --global commit.gpgSign true"#);
    let template = simple_landing_with(line);
    let team = Team::serve(sandbox, template);
    let _runner = team.runner();
    team.approve_and_land(&team.card("Sign", TWO_COMMITS));
    team.sh(&format!("git -C ../remote.git log --format='%G? %s' {branch}"))
}

#[test]
fn the_one_commit_that_lands_is_signed() {
    assert_eq!(signatures("relay land", "main"), "G RLY-1 Sign\nN First");
}

#[test]
fn each_kept_commit_is_signed() {
    assert_eq!(
        signatures("relay land --keep-commits", "main"),
        "G Work of implement\nG One\nN First"
    );
}

#[test]
fn each_commit_that_a_shell_line_pushes_is_signed() {
    assert_eq!(
        signatures("git push -q origin HEAD", "rly-1-sign"),
        "G Work of implement\nG One\nN First"
    );
}
