//! Runs `gh api` once.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek, Write};
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use serde_json::Value;

use super::error::{Error, Result};
use super::reply::Reply;
use crate::model::text;

/// `gh` has no limit of its own, and would wait for ever on a connection that has gone silent.
const CALL_TIME_MAX: Duration = Duration::from_secs(60);
/// Of a longer reply, which only a job's log can be, the headers and the end are kept.
const OUTPUT_BYTES_MAX: usize = 64 * 1024 * 1024;
const ALLOW_ESCAPES: &str = "--allow-escape-sequences";
const NEEDS_A_SIGN_IN: i32 = 4;
/// How `gh` begins to report a request that got no reply.
const SIGNS_OF_NO_REPLY: [&str; 6] =
    ["error connecting", "Get \"", "Post \"", "Patch \"", "Put \"", "Delete \""];
/// These make `gh` add colours, a pager or its own log to what it prints.
const VARIABLES_THAT_CHANGE_OUTPUT: [&str; 4] =
    ["GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG"];

/// One request to the API.
pub(super) struct Request<'a> {
    pub method: &'a str,
    pub path: &'a str,
    pub etag: Option<&'a str>,
    pub body: Option<&'a Value>,
    /// The reply is a text that may have colours, which newer versions of `gh` refuse to print.
    pub allows_escapes: bool,
}

impl<'a> Request<'a> {
    pub fn new(method: &'a str, path: &'a str) -> Request<'a> {
        Request { method, path, etag: None, body: None, allows_escapes: false }
    }
}

/// Sends a request to a host, and returns the reply whatever its status. With an `environment`,
/// `gh` gets no other variables.
pub(super) fn call(
    host: &str,
    environment: Option<&BTreeMap<String, String>>,
    request: &Request,
) -> Result<Reply> {
    let mut command = Command::new("gh");
    if let Some(variables) = environment {
        command.env_clear().envs(variables);
    }
    for name in VARIABLES_THAT_CHANGE_OUTPUT {
        command.env_remove(name);
    }
    // Each call would otherwise look for an update, and report itself to GitHub.
    command.env("GH_NO_UPDATE_NOTIFIER", "1").env("GH_TELEMETRY", "false");
    command.args(["api", "--include", "--hostname", host, "--method", request.method]);
    if let Some(etag) = request.etag {
        command.args(["--header", &format!("If-None-Match: {etag}")]);
    }
    if request.allows_escapes {
        command.arg(ALLOW_ESCAPES);
    }
    command.stdin(Stdio::null());
    if let Some(body) = request.body {
        command.args(["--input", "-"]).stdin(file_holding(body).map_err(Error::local)?);
    }
    command.args(["--", request.path]);
    match run(&mut command) {
        // An older `gh` does not know the flag, and has no need of it.
        Ok(output) if request.allows_escapes && rejects_the_flag(&output) => {
            call(host, environment, &Request { allows_escapes: false, ..*request })
        }
        Ok(output) => reply_in(&output, host, request.path),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(Error::GhMissing),
        Err(error) if error.kind() == io::ErrorKind::TimedOut => {
            Err(Error::Unreachable(format!("{host} was silent for {}s.", CALL_TIME_MAX.as_secs())))
        }
        Err(error) => Err(Error::local(error)),
    }
}

fn rejects_the_flag(output: &Output) -> bool {
    output.stdout.is_empty() && String::from_utf8_lossy(&output.stderr).contains(ALLOW_ESCAPES)
}

fn reply_in(output: &Output, host: &str, path: &str) -> Result<Reply> {
    let complaint = text::one_line(&text::printable(&String::from_utf8_lossy(&output.stderr)));
    match Reply::parse(path, &String::from_utf8_lossy(&output.stdout)) {
        Some(reply) if reply.has_query_errors() => Ok(reply),
        // The connection broke in the middle of the body.
        Some(reply) if reply.status < 300 && !output.status.success() => {
            Err(Error::Unreachable(complaint))
        }
        Some(reply) => Ok(reply),
        None if output.status.code() == Some(NEEDS_A_SIGN_IN) => {
            Err(Error::SignedOut { host: host.to_owned() })
        }
        None if SIGNS_OF_NO_REPLY.iter().any(|sign| complaint.contains(sign)) => {
            Err(Error::Unreachable(complaint))
        }
        None => Err(Error::Local(format!("`gh` ended with {}. {complaint}", output.status))),
    }
}

fn file_holding(body: &Value) -> io::Result<std::fs::File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(body.to_string().as_bytes())?;
    file.rewind()?;
    Ok(file)
}

/// Runs a command to its end, or kills it when its time is up.
fn run(command: &mut Command) -> io::Result<Output> {
    let mut errors = tempfile::tempfile()?;
    let mut child = command.stdout(Stdio::piped()).stderr(errors.try_clone()?).spawn()?;
    let pipe = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let (sender, receiver) = crossbeam_channel::bounded(1);
    std::thread::spawn(move || sender.send(read_both_ends(pipe, OUTPUT_BYTES_MAX)));
    let Ok(stdout) = receiver.recv_timeout(CALL_TIME_MAX) else {
        child.kill()?;
        child.wait()?;
        return Err(io::ErrorKind::TimedOut.into());
    };
    let status = child.wait()?;
    let mut stderr = Vec::new();
    errors.rewind()?;
    errors.read_to_end(&mut stderr)?;
    Ok(Output { status, stdout: stdout?, stderr })
}

/// Reads to the end, and leaves out a part of the middle whenever `bytes_max` are held.
fn read_both_ends(mut source: impl Read, bytes_max: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    loop {
        let room = bytes_max - bytes.len();
        if source.by_ref().take(room as u64).read_to_end(&mut bytes)? < room {
            return Ok(bytes);
        }
        bytes.drain(bytes_max / 4..bytes_max / 2);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_output_keeps_its_start_and_its_end() {
        assert_eq!(read_both_ends(&b"abcdefg"[..], 8).unwrap(), b"abcdefg");
        assert_eq!(read_both_ends(&b"abcdefghijklm"[..], 8).unwrap(), b"abijklm");
    }
}
