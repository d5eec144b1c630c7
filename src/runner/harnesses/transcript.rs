//! Reads an agent CLI's events by its harness's rules, into a readable log and a few facts.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use serde_json::Value;

use super::meter::{RunSpend, SpendMeter};
use super::tool_results;
use crate::model::harness::{ErrorRule, Harness, ServiceRefusal, StreamRules};
use crate::model::input::limits::KIB;
use crate::model::run::spend::Spend;
use crate::model::text;
use crate::runner::secrets::Masker;

/// How long an agent at work may print nothing.
pub const SILENCE_MAX: Duration = Duration::from_secs(20 * 60);
/// How much of an agent's last message a verdict quotes.
pub const LAST_MESSAGE_BYTES: usize = 2 * KIB;
/// How long a CLI may go on after its last event.
const LINGERING_MAX: Duration = Duration::from_secs(30);
const REPLY_BYTES: usize = 64 * KIB;
const TOOL_INPUT_CHARS: usize = 300;

/// What one run of an agent CLI has printed so far.
#[derive(Default)]
pub struct Transcript {
    /// The model has said or done something.
    pub has_begun: bool,
    pub has_finished: bool,
    /// Why the service refused. It comes from the CLI's error events, never from the agent's words.
    pub refusal: Option<(ServiceRefusal, String)>,
    pub retry_after: Option<Duration>,
    /// The agent's last message, or the CLI's last error, with secrets masked.
    pub last_message: String,
    /// The session that the CLI's events last named.
    pub session_id: Option<String>,
    /// An event has shown that only the session's records have all that it used.
    pub needs_records: bool,
    /// A message that comes in pieces. It is held until it is whole, so that a secret in it is too.
    pieces: String,
    has_background_work: bool,
    /// Nothing has followed its last event, and it has no reason to wait.
    is_lingering: bool,
    meter: SpendMeter,
}

impl Transcript {
    /// Reads a piece of output, which is `event` if it is a line of JSON. Returns text for the log,
    /// with its own line ends, which the log must mask like any other.
    pub fn read_output(
        &mut self,
        harness: &Harness,
        event: Option<&Value>,
        raw: &str,
        masker: &Masker,
    ) -> Vec<String> {
        if let Some(event) = event {
            if let Some(path) = &harness.session_id_path
                && let Some(id) = path.texts(event).last()
            {
                self.session_id = Some(id.to_owned());
            }
            if let Some(records) = &harness.session_records {
                self.needs_records |=
                    records.only_after.as_ref().is_some_and(|when| when.holds(event));
            }
            if let Some(rules) = &harness.stream {
                let lines = self.read_event(rules, event, masker);
                return lines.into_iter().map(|line| line + "\n").collect();
            }
        }
        // What a CLI prints beside its events is no part of what the agent said.
        if !self.has_begun {
            let plain = anstream::adapter::strip_str(raw).to_string();
            self.last_message += &masker.mask(&plain.replace("\r\n", "\n").replace('\r', "\n"));
            self.last_message = text::tail(&self.last_message, REPLY_BYTES).to_owned();
        }
        vec![raw.to_owned()]
    }

    /// Notes how the CLI ended. Returns a last line for the log, without a line end, if a message
    /// was still unfinished.
    pub fn close(
        &mut self,
        harness: &Harness,
        exit_code: Option<i32>,
        masker: &Masker,
    ) -> Option<String> {
        let last_line = self.finish_message(masker);
        if let (Some(rules), Some(code)) = (&harness.stream, exit_code)
            && rules.signed_out_exits.contains(&code)
            && self.refusal.is_none()
        {
            let message = text::tail(self.last_message.trim(), LAST_MESSAGE_BYTES);
            self.refusal = Some((ServiceRefusal::Auth, message.to_owned()));
        }
        last_line
    }

    /// How long the CLI may now print nothing before it is stopped.
    pub fn silence_max(&self) -> Duration {
        if self.is_lingering { LINGERING_MAX } else { SILENCE_MAX }
    }

    /// What this run used, given the session's records and its totals before the run.
    pub fn used(&self, harness: &Harness, records: &SpendMeter, before: Spend) -> RunSpend {
        self.meter.used(harness.stream.as_ref(), records, before)
    }

    /// Returns the lines that an event adds to the log.
    fn read_event(&mut self, rules: &StreamRules, event: &Value, masker: &Masker) -> Vec<String> {
        let mut lines = self.read_text(rules, event, masker);
        lines.extend(self.read_tool_calls(rules, event, masker));
        lines.extend(tool_results::lines(&rules.results, event, masker));
        lines.extend(self.read_error(rules, event, masker));
        self.meter.read(rules.cost.as_ref(), rules.tokens.as_ref(), event);
        let is_last = rules.last_events.iter().any(|condition| condition.holds(event));
        self.has_background_work |=
            rules.background_events.iter().any(|condition| condition.holds(event));
        self.has_finished |= is_last;
        self.is_lingering = is_last && !self.has_background_work;
        lines
    }

    fn read_text(&mut self, rules: &StreamRules, event: &Value, masker: &Masker) -> Vec<String> {
        let mut lines = Vec::new();
        let mut is_unfinished = false;
        for rule in rules.text.iter().filter(|rule| rule.when.holds(event)) {
            for text in rule.path.texts(event) {
                self.note_work();
                self.pieces += text;
                is_unfinished = rule.in_pieces && self.pieces.len() < REPLY_BYTES;
                if !is_unfinished {
                    lines.extend(self.finish_message(masker));
                }
            }
        }
        if !is_unfinished {
            lines.extend(self.finish_message(masker));
        }
        lines
    }

    fn read_tool_calls(
        &mut self,
        rules: &StreamRules,
        event: &Value,
        masker: &Masker,
    ) -> Vec<String> {
        let mut lines = Vec::new();
        for rule in rules.tools.iter().filter(|rule| rule.when.holds(event)) {
            for call in rule.each.find(event) {
                let Some(name) = rule.name.texts(call).next() else { continue };
                self.note_work();
                let input = rule.input.iter().find_map(|path| path.texts(call).next());
                let input = masker.mask(input.unwrap_or_default());
                lines.push(format!("→ {name} {}", text::first_line(&input, TOOL_INPUT_CHARS)));
            }
        }
        lines
    }

    fn read_error(
        &mut self,
        rules: &StreamRules,
        event: &Value,
        masker: &Masker,
    ) -> Option<String> {
        let (rule, message) =
            rules.errors.iter().find_map(|rule| Some((rule, error_message(rule, event)?)))?;
        self.retry_after = match &rule.retry_after {
            Some(path) => path.find(event).into_iter().find_map(wait_in),
            None => None,
        };
        self.last_message = text::head(&masker.mask(message), LAST_MESSAGE_BYTES).to_owned();
        if let Some(refusal) = rule.refusal {
            self.refusal = Some((refusal, self.last_message.clone()));
        }
        Some(format!("! {message}"))
    }

    fn note_work(&mut self) {
        self.has_begun = true;
        self.has_finished = false;
        // Work that goes on after a refusal shows that the refusal has passed.
        self.refusal = None;
    }

    fn finish_message(&mut self, masker: &Masker) -> Option<String> {
        if self.pieces.is_empty() {
            return None;
        }
        let message = std::mem::take(&mut self.pieces);
        self.last_message = text::tail(&masker.mask(&message), REPLY_BYTES).to_owned();
        Some(message)
    }
}

/// The event's error message, if the rule fits it.
fn error_message<'a>(rule: &'a ErrorRule, event: &'a Value) -> Option<&'a str> {
    if !rule.when.holds(event) {
        return None;
    }
    let message = rule.message.texts(event).next()?;
    let words = rule.contains.as_deref().unwrap_or_default();
    message.to_lowercase().contains(&words.to_lowercase()).then_some(message)
}

/// Reads a number of seconds or a time such as `2h3m4.5s`, bare or after words such as "retry in".
fn wait_in(value: &Value) -> Option<Duration> {
    static WAIT: LazyLock<Regex> = LazyLock::new(|| {
        let lead = "^|(?:retry|resets?|try again) (?:after|in) ";
        Regex::new(&format!(r"(?:{lead})((?:[0-9.]+(?:ms|[hms]))+|[0-9.]+)"))
            .expect("a valid pattern")
    });
    let text = match value {
        Value::String(text) => text.to_lowercase(),
        other => other.to_string(),
    };
    let last_match = WAIT.captures_iter(&text).last()?;
    let time = last_match[1].trim_end_matches('.');
    let unit = if time.ends_with(|c: char| c.is_ascii_digit()) { "s" } else { "" };
    let wait: jiff::SignedDuration = format!("{time}{unit}").parse().ok()?;
    let seconds = u32::try_from(wait.as_secs()).ok()?;
    Some(Duration::from_secs(u64::from(seconds) + 1))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::board::builtin;

    fn built_in(cli: &str) -> &'static Harness {
        builtin::harnesses().iter().find(|harness| harness.key.starts_with(cli)).unwrap()
    }

    fn replay(recording: &str) -> (Transcript, &'static Harness) {
        let harness = built_in(recording.split('-').next().unwrap());
        let path =
            format!("{}/fixtures/agent-streams/{recording}.jsonl", env!("CARGO_MANIFEST_DIR"));
        let mut transcript = Transcript::default();
        for line in std::fs::read_to_string(path).unwrap().lines() {
            let event = serde_json::from_str(line).unwrap();
            transcript.read_output(harness, Some(&event), line, &Masker::default());
        }
        (transcript, harness)
    }

    #[test]
    fn every_recording_is_classified_by_its_name() {
        let folder =
            std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/agent-streams"))
                .unwrap();
        let names: Vec<_> = folder
            .map(|entry| entry.unwrap().path().file_stem().unwrap().to_str().unwrap().to_owned())
            .collect();
        assert!(names.len() >= 28);
        for name in names {
            let expected = match name.split_once('-').unwrap().1 {
                "auth" | "signed-out" => Some(ServiceRefusal::Auth),
                "billing" => Some(ServiceRefusal::Billing),
                "overloaded" => Some(ServiceRefusal::Overload),
                "rate-limit" | "rate-limit-api-key" => Some(ServiceRefusal::Usage),
                _ => None,
            };
            let (transcript, _) = replay(&name);
            assert_eq!(transcript.refusal.map(|(refusal, _)| refusal), expected, "{name}");
            assert!(transcript.has_finished, "{name}");
        }
    }

    #[test]
    fn a_refusal_says_when_to_come_back_if_the_cli_does() {
        let waits = ["gemini", "opencode"].map(|cli| {
            replay(&format!("{cli}-rate-limit")).0.retry_after.map(|wait| wait.as_secs())
        });
        assert_eq!(waits, [Some(3601), Some(2)]);
        for (text, seconds) in [
            ("Please retry in 539.47ms.", Some(1)),
            ("Suggested retry after 60.", Some(61)),
            ("Your quota will reset after 2h3m4s.", Some(7385)),
            ("Your quota is used up.", None),
        ] {
            assert_eq!(wait_in(&Value::from(text)), seconds.map(Duration::from_secs), "{text}");
        }
    }

    #[test]
    fn a_resumed_session_is_not_counted_twice() {
        for (cli, first_cost, second_cost) in
            [("claude", Some(0.0125), Some(0.0025)), ("codex", None, None)]
        {
            let (first, harness) = replay(&format!("{cli}-success"));
            let RunSpend { own, session } =
                first.used(harness, &SpendMeter::default(), Spend::default());
            assert_eq!(own, Spend { cost: first_cost, tokens: Some(5250) }, "{cli}");
            let own = replay(&format!("{cli}-resume"))
                .0
                .used(harness, &SpendMeter::default(), session)
                .own;
            assert_eq!(own, Spend { cost: second_cost, tokens: Some(1050) }, "{cli}");
        }
    }

    #[test]
    fn a_cli_may_be_silent_after_its_last_event_while_it_has_work_in_the_background() {
        assert_eq!(replay("claude-success").0.silence_max(), LINGERING_MAX);
        let (transcript, _) = replay("claude-background");
        assert_eq!(transcript.silence_max(), SILENCE_MAX);
    }

    #[test]
    fn a_refusal_is_known_by_the_clis_own_words() {
        use ServiceRefusal::{Auth, Billing, Overload, Usage};
        let advice =
            "Please wait and try again later. To increase your limits, request a quota increase";
        for (cli, message, expected) in [
            (
                "codex",
                "Your access token could not be refreshed. Please log out and sign in again.",
                Some(Auth),
            ),
            ("codex", "Missing environment variable: `OUR_KEY`.", Some(Auth)),
            ("codex", "exceeded retry limit, last status: 429 Too Many Requests", Some(Usage)),
            ("codex", "exceeded retry limit, last status: 503 Service Unavailable", Some(Overload)),
            (
                "codex",
                "We’re currently experiencing high demand, which may cause temporary errors.",
                Some(Overload),
            ),
            ("codex", "unexpected status 502 Bad Gateway: x", Some(Overload)),
            ("codex", "Your workspace is out of credits. Add credits to continue.", Some(Billing)),
            ("codex", "You hit your spend cap set in your workspace.", Some(Billing)),
            ("codex", "Codex ran out of room in the model's context window.", None),
            (
                "gemini",
                &format!("[API Error: No capacity available for model x on the server]\n{advice}"),
                Some(Overload),
            ),
            (
                "gemini",
                "You have exhausted your capacity on this model. Your quota will reset after 2h3m4s.",
                Some(Usage),
            ),
            (
                "gemini",
                &format!("[API Error: Your project has exceeded its spending cap.]\n{advice}"),
                Some(Billing),
            ),
            ("opencode", "Token refresh failed: 400", Some(Auth)),
            (
                "opencode",
                "You exceeded your current quota, please check your plan and billing details.",
                Some(Billing),
            ),
        ] {
            let event = match cli {
                "codex" => {
                    serde_json::json!({"type": "turn.failed", "error": {"message": message}})
                }
                "gemini" => serde_json::json!({"type": "result", "error": {"message": message}}),
                _ => serde_json::json!({"type": "error", "error": {"data": {"message": message}}}),
            };
            let mut transcript = Transcript::default();
            transcript.read_output(built_in(cli), Some(&event), "", &Masker::default());
            assert_eq!(transcript.refusal.map(|(refusal, _)| refusal), expected, "{message}");
        }
    }

    #[test]
    fn a_tools_result_is_logged_in_short_and_with_secrets_masked() {
        let output: String = (1..=20).map(|number| format!("line {number}\n")).collect();
        let output = format!("{}the-secret\n{output}", "x".repeat(290));
        let item =
            serde_json::json!({"status": "failed", "exit_code": 3, "aggregated_output": output});
        let event = serde_json::json!({"type": "item.completed", "item": item});
        let masker = Masker::new(&["the-secret"]);
        let log = Transcript::default().read_output(built_in("codex"), Some(&event), "", &masker);
        let expected = "! The command exited with code 3.|[masked]|line 1|line 2|… 13 more lines …|\
                        line 16|line 17|line 18|line 19|line 20";
        let lines: Vec<_> = log.iter().map(|line| line.trim().trim_start_matches('x')).collect();
        assert_eq!(lines.join("|"), expected);
    }

    #[test]
    fn an_agents_prose_about_limits_is_no_refusal() {
        let prose = "You've hit your usage limit: 401 Unauthorized, rate_limit, Quota exceeded";
        let events = [
            serde_json::json!({"type": "assistant", "message": {"content": [{"text": prose}]}}),
            serde_json::json!({
                "type": "item.completed",
                "item": {"type": "agent_message", "text": prose},
            }),
            serde_json::json!({"type": "message", "role": "assistant", "content": prose}),
            serde_json::json!({"type": "text", "part": {"text": prose}}),
            serde_json::json!({"type": "something else"}),
        ];
        for harness in builtin::harnesses() {
            let mut transcript = Transcript::default();
            for event in &events {
                transcript.read_output(harness, Some(event), "", &Masker::default());
            }
            assert_eq!((transcript.last_message.as_str(), transcript.refusal), (prose, None));
        }
    }
}
