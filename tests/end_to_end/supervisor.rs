//! The supervisor by itself, with no runner around it.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::time::Duration;

use relay::runner::Masker;
use relay::runner::supervisor::{
    CommandEnding, LaunchSpec, LeaseControl, OutputKind, OutputListener, OutputOptions, StopReason,
    Supervisor,
};

use crate::support::sandbox::{RELAY, TestSandbox};
use crate::support::wait_until;

const LONG: Duration = Duration::from_secs(600);

/// A listener that keeps all the output that it is given.
#[derive(Default)]
struct Recorder {
    pieces: Vec<(OutputKind, String)>,
    silence_max: Option<Duration>,
}

impl OutputListener for Recorder {
    fn on_output(&mut self, stream: OutputKind, text: &str) {
        self.pieces.push((stream, text.to_owned()));
    }

    fn silence_max(&self) -> Option<Duration> {
        self.silence_max
    }
}

fn supervisor(sandbox: &TestSandbox) -> Supervisor {
    Supervisor::new(RELAY.into(), &sandbox.path("")).unwrap()
}

fn shell(sandbox: &TestSandbox, script: &str) -> LaunchSpec {
    LaunchSpec {
        argv: vec!["sh".into(), "-c".into(), script.into()],
        variables: sandbox.env.iter().map(|(name, value)| (name.into(), value.into())).collect(),
        directory: sandbox.path(""),
        input: None,
        policy: None,
        time_limit: LONG,
    }
}

fn listen(sandbox: &TestSandbox, launch: LaunchSpec, recorder: &mut Recorder) -> CommandEnding {
    let output = OutputOptions { reads_events: true, masker: Masker::new(&["a-known-secret"]) };
    supervisor(sandbox).run(launch, &LeaseControl::lasting(LONG), output, recorder).unwrap()
}

fn why_it_stopped(sandbox: &TestSandbox, script: &str, control: &LeaseControl) -> StopReason {
    let ended = supervisor(sandbox).capture(shell(sandbox, script), control, &mut Vec::new());
    ended.unwrap_err().downcast().unwrap()
}

fn is_alive(process: &str) -> bool {
    let stat = std::fs::read_to_string(Path::new("/proc").join(process.trim()).join("stat"));
    stat.is_ok_and(|stat| !stat.contains(") Z "))
}

#[test]
fn bytes_pass_through_as_they_are() {
    let sandbox = TestSandbox::new();
    let input = [0, 255, b'\n'].repeat(100_000);
    let mut launch = shell(&sandbox, "cat; printf %s \"$ODD\"; echo trouble >&2; exit 3");
    launch.input = Some(std::fs::File::open(sandbox.write("input", &input)).unwrap());
    launch.variables.insert("ODD".into(), OsString::from_vec(vec![254]));
    let mut output = Vec::new();
    let ended = supervisor(&sandbox).capture(launch, &LeaseControl::lasting(LONG), &mut output);
    assert_eq!(ended.unwrap(), (CommandEnding::Exited(3), "trouble\n".to_owned()));
    assert!(output == [input, vec![254]].concat());
}

#[test]
fn events_come_a_line_at_a_time_and_one_that_is_too_long_is_left_out() {
    let sandbox = TestSandbox::new();
    let mut recorder = Recorder::default();
    let script = "echo one; head -c 9000000 /dev/zero; echo; printf last";
    assert_eq!(listen(&sandbox, shell(&sandbox, script), &mut recorder), CommandEnding::Exited(0));
    let expected = [
        (OutputKind::Event, "one\n"),
        (OutputKind::Text, "[A line of 9000001 bytes is left out here.]\n"),
        (OutputKind::Event, "last"),
    ];
    assert_eq!(recorder.pieces, expected.map(|(stream, text)| (stream, text.to_owned())));
}

#[test]
fn a_command_is_stopped_at_the_nearest_of_its_limits() {
    let sandbox = TestSandbox::new();
    let short = Duration::from_millis(50);
    let launch = LaunchSpec { time_limit: short, ..shell(&sandbox, "sleep 600") };
    assert_eq!(listen(&sandbox, launch, &mut Recorder::default()), CommandEnding::TimedOut);

    let mut impatient = Recorder { silence_max: Some(short), ..Recorder::default() };
    assert_eq!(
        listen(&sandbox, shell(&sandbox, "sleep 600"), &mut impatient),
        CommandEnding::FellSilent
    );

    assert_eq!(
        why_it_stopped(&sandbox, "sleep 600", &LeaseControl::lasting(short)),
        StopReason::LeaseEnded
    );
}

#[test]
fn one_control_stops_several_commands() {
    let sandbox = TestSandbox::new();
    let control = LeaseControl::lasting(LONG);
    std::thread::scope(|scope| {
        let commands = ["touch a; sleep 600", "touch b; sleep 600"]
            .map(|script| scope.spawn(|| why_it_stopped(&sandbox, script, &control)));
        sandbox.wait_for_file("a");
        sandbox.wait_for_file("b");
        control.stop(StopReason::Revoked);
        assert_eq!(commands.map(|command| command.join().unwrap()), [StopReason::Revoked; 2]);
    });
}

#[test]
fn what_outlives_its_supervisor_is_stopped_by_the_next_runner_and_by_no_other() {
    let sandbox = TestSandbox::new();
    let script = "exec > /dev/null 2>&1
        env -i $SANDBOX/bin/setsid $SANDBOX/bin/sleep 600 &
        echo $! > left
        kill -KILL $PPID";
    assert_eq!(
        why_it_stopped(&sandbox, script, &LeaseControl::lasting(LONG)),
        StopReason::SupervisorDied
    );
    let left = sandbox.read("left");

    supervisor(&TestSandbox::new()).stop_leftovers().unwrap();
    assert!(is_alive(&left));
    supervisor(&sandbox).stop_leftovers().unwrap();
    wait_until("it has ended", || !is_alive(&left));
}
