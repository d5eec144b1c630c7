//! Reads an agent CLI's events by its harness's rules, into a readable log and a few facts.

use std::time::Duration;

use serde_json::Value;

use crate::model::harness::{AmountRule, ErrorRule, Harness, ServiceRefusal, StreamRules};
use crate::model::limits::KIB;
use crate::model::spend::{Spend, to_a_nanodollar};
use crate::model::text;
use crate::runner::masking::Masker;

/// How long an agent at work may print nothing.
pub const SILENCE_MAX: Duration = Duration::from_secs(20 * 60);
/// How much of an agent's last words a verdict quotes.
pub const LAST_WORDS_BYTES: usize = 2 * KIB;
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
    pub last_words: String,
    /// The session that the CLI's events last named.
    pub session_id: Option<String>,
    /// A message that comes in pieces. It is held until it is whole, so that a secret in it is too.
    pieces: String,
    cost: Option<f64>,
    tokens: Option<f64>,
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
            if let Some(rules) = &harness.stream {
                let lines = self.read_event(rules, event, masker);
                return lines.into_iter().map(|line| line + "\n").collect();
            }
        }
        // What a CLI prints beside its events is no part of what the agent said.
        if !self.has_begun {
            let plain = anstream::adapter::strip_str(raw).to_string();
            self.last_words += &masker.mask(&plain.replace("\r\n", "\n").replace('\r', "\n"));
            self.last_words = text::tail(&self.last_words, REPLY_BYTES).to_owned();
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
            let message = text::tail(self.last_words.trim(), LAST_WORDS_BYTES);
            self.refusal = Some((ServiceRefusal::Auth, message.to_owned()));
        }
        last_line
    }

    /// How long the CLI may now print nothing before it is stopped.
    pub fn silence_max(&self) -> Duration {
        if self.has_finished { LINGERING_MAX } else { SILENCE_MAX }
    }

    /// This turn's own spend, and the session's totals for the next turn to subtract.
    pub fn spend(&self, harness: &Harness, before: Spend) -> (Spend, Spend) {
        let cost_rule = harness.stream.as_ref().and_then(|rules| rules.cost.as_ref());
        let tokens_rule = harness.stream.as_ref().and_then(|rules| rules.tokens.as_ref());
        let tokens_before = before.tokens.map(|tokens| tokens as f64);
        let (cost, session_cost) = own_and_total(cost_rule, self.cost, before.cost);
        let (tokens, session_tokens) = own_and_total(tokens_rule, self.tokens, tokens_before);
        let whole = |tokens: Option<f64>| tokens.map(|tokens| tokens as i64);
        let own = Spend { cost: cost.map(to_a_nanodollar), tokens: whole(tokens) };
        let totals = Spend { cost: session_cost, tokens: whole(session_tokens) };
        (own, totals)
    }

    /// Returns the lines that an event adds to the log.
    fn read_event(&mut self, rules: &StreamRules, event: &Value, masker: &Masker) -> Vec<String> {
        let mut lines = self.read_text(rules, event, masker);
        lines.extend(self.read_tool_calls(rules, event, masker));
        lines.extend(self.read_error(rules, event, masker));
        add_amount(&mut self.cost, rules.cost.as_ref(), event);
        add_amount(&mut self.tokens, rules.tokens.as_ref(), event);
        if rules.last_events.iter().any(|condition| condition.holds(event)) {
            self.has_finished = true;
        }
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
        self.retry_after =
            rule.retry_after.iter().flat_map(|path| path.find(event)).find_map(wait_in);
        self.last_words = text::head(&masker.mask(message), LAST_WORDS_BYTES).to_owned();
        if let Some(refusal) = rule.refusal {
            self.refusal = Some((refusal, self.last_words.clone()));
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
        self.last_words = text::tail(&masker.mask(&message), REPLY_BYTES).to_owned();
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

/// Reads a number of seconds or of `ms`, bare or after the words "retry after" or "retry in".
fn wait_in(value: &Value) -> Option<Duration> {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_lowercase);
    let rest = ["retry after ", "retry in "]
        .iter()
        .find_map(|words| Some(text.split_once(words)?.1))
        .unwrap_or(&text);
    let number: u32 = rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
    let unit = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let seconds = if unit.starts_with("ms") { number / 1000 } else { number };
    Some(Duration::from_secs(u64::from(seconds) + 1))
}

/// Splits an amount into this turn's own part and the session's total.
fn own_and_total(
    rule: Option<&AmountRule>,
    seen: Option<f64>,
    before: Option<f64>,
) -> (Option<f64>, Option<f64>) {
    match (rule, seen) {
        // A total below the last one is from a run that failed before it loaded the session.
        (Some(rule), Some(total)) if rule.whole_session => {
            let before = before.unwrap_or(0.0);
            (Some((total - before).max(0.0)), Some(total.max(before)))
        }
        _ => (seen, before),
    }
}

fn add_amount(amount: &mut Option<f64>, rule: Option<&AmountRule>, event: &Value) {
    let Some(rule) = rule else { return };
    if !rule.when.holds(event) {
        return;
    }
    let parts = rule.sum.iter().flat_map(|path| path.find(event)).filter_map(Value::as_f64);
    let Some(sum) = parts.reduce(|sum, part| sum + part) else { return };
    let earlier = if rule.whole_session { 0.0 } else { amount.unwrap_or(0.0) };
    *amount = Some(earlier + sum);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::builtin;

    fn replay(recording: &str) -> (Transcript, &'static Harness) {
        let cli = recording.split('-').next().unwrap();
        let harness =
            builtin::harnesses().iter().find(|harness| harness.key.starts_with(cli)).unwrap();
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
        let brief = Value::from("Please retry in 539.47ms.");
        assert_eq!(wait_in(&brief), Some(Duration::from_secs(1)));
    }

    #[test]
    fn a_resumed_session_is_not_counted_twice() {
        for (cli, first_cost, second_cost) in
            [("claude", Some(0.0125), Some(0.0025)), ("codex", None, None)]
        {
            let (first, harness) = replay(&format!("{cli}-success"));
            let (own, totals) = first.spend(harness, Spend::default());
            assert_eq!(own, Spend { cost: first_cost, tokens: Some(5250) }, "{cli}");
            let (own, _) = replay(&format!("{cli}-resume")).0.spend(harness, totals);
            assert_eq!(own, Spend { cost: second_cost, tokens: Some(1050) }, "{cli}");
        }
    }

    #[test]
    fn an_agents_prose_about_limits_is_no_refusal() {
        let prose = "You've hit your usage limit: 401 Unauthorized, rate_limit, Quota exceeded";
        let events = [
            serde_json::json!({"type": "assistant", "message": {"content": [{"text": prose}]}}),
            serde_json::json!({"type": "item.completed", "item": {"type": "agent_message", "text": prose}}),
            serde_json::json!({"type": "message", "role": "assistant", "content": prose}),
            serde_json::json!({"type": "text", "part": {"text": prose}}),
            serde_json::json!({"type": "something else"}),
        ];
        for harness in builtin::harnesses() {
            let mut transcript = Transcript::default();
            for event in &events {
                transcript.read_output(harness, Some(event), "", &Masker::default());
            }
            assert_eq!((transcript.last_words.as_str(), transcript.refusal), (prose, None));
        }
    }
}
