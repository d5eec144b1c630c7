//! Which outputs are explained, and with which flag.

use std::os::unix::net::UnixListener;

use super::*;

/// Checks the flag that is named for an output, in which `TOP` stands for the test's folder.
#[track_caller]
fn check(output: &str, expected: Option<&str>) {
    let folder = tempfile::tempdir().unwrap();
    let top = folder.path().canonicalize().unwrap();
    for name in ["real/data/f", "real/.toolrc", "real/relay/key", "tools/f", "tree/f", "home/f"] {
        std::fs::create_dir_all(top.join(name).parent().unwrap()).unwrap();
        std::fs::write(top.join(name), "").unwrap();
    }
    let _socket = UnixListener::bind(top.join("socket")).unwrap();
    let policy = Policy {
        read: vec![top.join("tools")],
        write: vec![top.join("tree"), top.join("home")],
        ..Policy::default()
    };
    let withheld = WithheldAccess {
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
    check("./t.sh: 3: cannot create TOP/tools/f: Permission denied", Some("--allow TOP/tools/f"));
    check("mkdir: cannot create 'TOP/real/new/a': Permission denied", Some("--allow ~/new"));
    check("Error: connect EACCES TOP/socket", Some("--allow TOP/socket"));
    check("cat: TOP/home/.toolrc: No such file or directory", Some("--allow-read ~/.toolrc"));
}

#[test]
fn a_withheld_credential_agent_or_docker_is_named_with_its_flag() {
    check("npm error code E401\nnpm error Unable to authenticate", Some("--allow-read ~/.npmrc"));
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
