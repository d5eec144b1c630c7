//! Previews, by `relay preview` and by a runner, with a stand-in for a dev server.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;

use regex::Regex;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::verdicts::python;
use crate::support::sandbox::{Process, TestSandbox};
use crate::support::team::{Team, built_in};
use crate::support::{assert_has, eventually, wait_until};

const COOKIES: &str = "relay_session_0123abcd=secret; own=kept";

/// A board whose preview command is the stand-in, with two cards in review, and their runner.
fn two_cards_in_review() -> (Team, Process) {
    let sandbox = TestSandbox::new();
    sandbox.write("repo/app.py", include_str!("../../fixtures/preview-app.py"));
    sandbox.sh(&format!("ln -s {} ../bin/python3; git add -A; git commit -qm App", python()));
    sandbox.write("repo/.relay/runner.json", r#"{"poll_timeout": 1}"#);
    let mut template = built_in("simple");
    template["settings"]["preview_command"] = "python3 app.py".into();
    let team = Team::serve(sandbox.with_a_remote(), template);
    let runner = team.runner();
    for heading in ["First", "Second"] {
        team.card(heading, &format!("echo {heading} > heading.txt; finish"));
    }
    for card in ["1", "2"] {
        team.rests(card, "Code:Review in_review");
    }
    (team, runner)
}

/// A stand-in that has been seen to answer.
struct RunningApp {
    port: u16,
    helper: String,
}

impl RunningApp {
    /// Checks that it serves this heading on both of its ports, and has none of the board's secrets.
    #[track_caller]
    fn at(link: &str, heading: &str) -> RunningApp {
        let port: u16 = capture(r"http://localhost:(\d+)/", link).parse().unwrap();
        let page = get(port);
        for page in [&page, &get(port + 1)] {
            assert_has(page, &format!("<h1>{heading}</h1>"));
            assert_has(page, ">relay_session_0123abcd=xxxxxx; own=kept<");
            assert_has(page, r#""key">none<"#);
            assert_has(page, "/agents</p>");
        }
        let helper = format!("/proc/{}", capture(r#""helper">(\d+)"#, &page));
        assert!(Path::new(&helper).exists());
        RunningApp { port, helper }
    }

    #[track_caller]
    fn wait_until_gone(&self) {
        let is_closed = |port| TcpStream::connect(("127.0.0.1", port)).is_err();
        wait_until("its helper has ended", || !Path::new(&self.helper).exists());
        wait_until("its ports are closed", || is_closed(self.port) && is_closed(self.port + 1));
    }
}

fn get(port: u16) -> String {
    let mut connection = TcpStream::connect(("127.0.0.1", port)).unwrap();
    write!(connection, "GET / HTTP/1.0\r\nHost: localhost\r\nCookie: {COOKIES}\r\n\r\n").unwrap();
    let mut page = String::new();
    connection.read_to_string(&mut page).unwrap();
    page
}

#[track_caller]
fn capture(pattern: &str, text: &str) -> String {
    let found = Regex::new(pattern).unwrap().captures(text);
    found.unwrap_or_else(|| panic!("there is no {pattern} in {text}"))[1].to_owned()
}

#[test]
fn the_command_serves_two_cards_in_another_clone_and_leaves_nothing_running() {
    let (mut team, _runner) = two_cards_in_review();
    team.sh("git clone --quiet ../remote.git ../mine; echo mine > ../mine/shared.txt");
    team.sandbox.repo = team.path("mine");
    team.write("mine/.relay/runner.json", r#"{"max_idle_trees": 1}"#);
    let checkout = "git status --short --branch; git rev-parse HEAD; git worktree list";
    let before = team.sh(checkout);

    let mut first = team.spawn(&["preview", "1"]);
    let first_app = RunningApp::at(&first.wait_for("Press Ctrl-C"), "First");
    let mut second = team.spawn(&["preview", "2"]);
    let second_app = RunningApp::at(&second.wait_for("Press Ctrl-C"), "Second");
    assert_has(&get(first_app.port), "<h1>First</h1>");

    second.kill();
    second_app.wait_until_gone();
    first.signal(Signal::INT);
    assert_eq!(first.exit_code(), Some(0));
    assert_has(&first.output(), "\nThe preview of RLY-1 has stopped.\n");
    first_app.wait_until_gone();
    assert_eq!(team.sh(checkout), before);
    let trees = team.sh("ls -d ../home/.local/share/relay/worktrees/preview-*/*");
    assert_eq!(trees.lines().count(), 1, "{trees}");

    // The control: with no sandbox, the same app does get the cookie.
    team.write("mine/.relay/runner.json", r#"{"confine": false}"#);
    let mut unconfined = team.spawn(&["preview", "1"]);
    let output = unconfined.wait_for("Press Ctrl-C");
    assert_has(&output, "The sandbox is off");
    assert_has(&get(capture(r"localhost:(\d+)/", &output).parse().unwrap()), COOKIES);
    assert_eq!(unconfined.stop(), Some(0));

    team.write("mine/.relay/runner.json", "{}");
    for (command, output, error) in [
        ("echo No module; exit 3", "\nNo module\n", "exited with code 3 before its port answered"),
        ("sleep 600 &", "$ sleep 600 &\n", "keep running, in the foreground"),
        ("sleep 600", "$ sleep 600\n", "did not answer HTTP on $PORT"),
        ("", "", "This board has no preview command"),
    ] {
        team.ok(&["settings", "preview_command", command]);
        let wait = if command.starts_with("sleep") { "1" } else { "60" };
        let printed = team.fails(&["preview", "1", "--wait", wait]);
        assert_has(&printed, output);
        assert_has(&printed, error);
    }
}

#[test]
fn an_app_on_the_wrong_port_is_told_which_port_it_took() {
    let (team, _runner) = two_cards_in_review();
    // It prints until it listens, so that a slow start does not count as silence.
    let command = "PORT=$((PORT + 4))
        RELAY_PORT=$PORT python3 app.py > started &
        until [ -s started ]; do echo Starting; sleep 0.2; done
        wait";
    team.ok(&["settings", "preview_command", command]);
    let printed = team.fails(&["preview", "1", "--wait", "3"]);
    let port: u16 = capture(r"not on \$PORT, which was (\d+)", &printed).parse().unwrap();
    assert_has(&printed, &format!("listened on port {} and {},", port + 4, port + 5));
}

/// A Django project that allows only its own host name, and whose page needs a migration.
const DJANGO_PROJECT: [(&str, &str); 3] = [
    (
        "manage.py",
        "import os
from django.core.management import execute_from_command_line
os.environ['DJANGO_SETTINGS_MODULE'] = 'settings'
execute_from_command_line()",
    ),
    (
        "settings.py",
        "import os
SECRET_KEY = 'for the tests'
ALLOWED_HOSTS = ['shop.example']
ROOT_URLCONF = 'urls'
INSTALLED_APPS = ['django.contrib.contenttypes']
MIDDLEWARE = ['django.middleware.common.CommonMiddleware']
ENGINE = os.environ.get('ENGINE', 'django.db.backends.sqlite3')
DATABASES = {'default': {'ENGINE': ENGINE, 'NAME': 'db.sqlite3'}}",
    ),
    (
        "urls.py",
        "from django.contrib.contenttypes.models import ContentType
from django.http import HttpResponse
from django.urls import path
urlpatterns = [path('', lambda request: HttpResponse(f'Rows: {ContentType.objects.count()}'))]",
    ),
];

#[test]
fn django_accepts_the_links_host_name_and_is_migrated_only_on_sqlite() {
    let team = Team::simple();
    for (name, code) in DJANGO_PROJECT {
        team.write(&format!("repo/{name}"), code);
    }
    team.sh(&format!("ln -s {} ../bin/python3; git add -A; git commit -qm App", python()));
    let judges = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/judges");
    let judges = judges.canonicalize().expect("scripts/install-judges has been run");
    team.write("repo/.relay/runner.json", json!({"allow": {"read": [judges]}}).to_string());
    let _runner = team.runner();
    team.rests(&team.card("A change", "touch change.txt; finish"), "Code:Review in_review");
    let preview = |command: &str| {
        let command = format!("PATH={}/bin; {command}", judges.display());
        team.ok(&["settings", "preview_command", &command]);
        let mut process = team.spawn(&["preview", "1"]);
        let output = process.wait_for("Press Ctrl-C");
        let page = get(capture(r"localhost:(\d+)/", &output).parse().unwrap());
        assert_eq!(process.stop(), Some(0));
        (output, page)
    };

    let detected = r#"python manage.py shell -v 0 -c "$RELAY_DJANGO_SERVER""#;
    let (output, page) = preview(detected);
    assert_has(&page, "Rows: 1");
    assert!(!output.contains("HTTP error"), "{output}");

    let (output, _) = preview(&format!("ENGINE=django.db.backends.dummy {detected}"));
    assert_has(&output, "[No migrations are run");
    assert_has(&output, "first page answered with HTTP error 500");

    // The control: by itself, Django refuses the host name.
    let (output, _) = preview("python manage.py runserver --noreload $PORT");
    assert_has(&output, "first page answered with HTTP error 400");
}

fn latest_preview(team: &Team, card: &str) -> Value {
    team.api().get(&format!("/api/cards/{card}/preview"))
}

/// Has a runner preview a card, and waits for the link.
fn press_preview(team: &Team, card: &str) -> String {
    team.api().post(&format!("/api/cards/{card}/preview"), json!({})).data();
    eventually("the preview has a link", || {
        let preview = latest_preview(team, card);
        assert_eq!(preview["detail"], Value::Null);
        preview["url"].as_str().map(str::to_owned)
    })
}

#[test]
fn a_runners_preview_ends_with_the_review_or_the_runner_and_gives_way_to_the_tests() {
    let (team, mut runner) = two_cards_in_review();
    let first = RunningApp::at(&press_preview(&team, "1"), "First");
    runner.wait_for("Still at work on RLY-1 preview.");
    let second = RunningApp::at(&press_preview(&team, "2"), "Second");
    team.approve_and_land("1");
    first.wait_until_gone();
    assert_eq!(latest_preview(&team, "1")["detail"], "The card left review.");
    assert_has(&get(second.port), "<h1>Second</h1>");

    runner.kill();
    second.wait_until_gone();
    let _runner = team.runner();
    wait_until("the board knows", || latest_preview(&team, "2")["status"] == "stopped");
    team.wait_until_no_tree_is_left();

    let mut ports = 10_000 + (std::process::id() % 5_000) as u16..;
    let port = ports.find(|port| TcpListener::bind(("0.0.0.0", *port)).is_ok()).unwrap();
    let listen = format!(r#"import socket; held = socket.create_server(("127.0.0.1", {port}))"#);
    let command = format!(r#"python3 -c '{listen}; exec(open("app.py").read())'"#);
    team.ok(&["settings", "preview_command", &command]);
    team.ok(&["settings", "verify_command", &format!("test ! -e third || python3 -c '{listen}'")]);
    let holder = RunningApp::at(&press_preview(&team, "2"), "Second");
    let third = team.card("Third", "touch third; finish");
    team.rests(&third, "Code:Review in_review");
    assert_eq!(team.history(&third), "implement:succeeded tests:succeeded");
    holder.wait_until_gone();
}
