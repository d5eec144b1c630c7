//! Reads an agent CLI's events by its harness's rules, into a readable log and a few facts.

use std::time::Duration;

use serde_json::Value;

use crate::model::harness::{AmountRule, ErrorRule, Harness, ServiceRefusal, StreamRules};
use crate::model::limits::KIB;
use crate::model::spend::{Spend, to_a_nanodollar};
use crate::model::text;
use crate::model::usage::UsageSource;
use crate::runner::Runner;
use crate::runner::control::Control;
use crate::runner::job_log::JobLog;
use crate::runner::process::{Ending, Listener, Stream};

pub const SILENCE_MAX: Duration = Duration::from_secs(20 * 60);
const LINGERING_MAX: Duration = Duration::from_secs(30);
pub const LAST_WORDS_BYTES: usize = 2 * KIB;
const REPLY_BYTES: usize = 64 * KIB;
const TOOL_INPUT_CHARS: usize = 300;

#[derive(Default)]
pub struct Transcript {
    /// The model has said or done something.
    pub has_begun: bool,
    pub has_finished: bool,
    /// From the CLI's own error events, never from what the agent wrote.
    pub refusal: Option<(ServiceRefusal, String)>,
    pub retry_after: Option<Duration>,
    pub last_words: String,
    /// A message that comes in pieces is held until it is whole, so that a secret in it is too.
    pieces: String,
    cost: Option<f64>,
    tokens: Option<f64>,
}

struct Listening<'a> {
    transcript: &'a mut Transcript,
    harness: &'a Harness,
    runner: &'a Runner,
    log: &'a mut JobLog,
    control: &'a Control,
}

impl Transcript {
    pub fn listen<'a>(
        &'a mut self,
        harness: &'a Harness,
        runner: &'a Runner,
        log: &'a mut JobLog,
        control: &'a Control,
    ) -> impl Listener {
        Listening { transcript: self, harness, runner, log, control }
    }

    pub fn close(&mut self, harness: &Harness, ending: Ending, log: &mut JobLog) {
        if let Some(message) = self.whole_message(|text| log.masker.mask(text)) {
            log.line(message);
        }
        let means_signed_out = |rules: &StreamRules| {
            rules.signed_out_exits.iter().any(|code| ending == Ending::Exited(*code))
        };
        if self.refusal.is_none() && harness.stream.as_ref().is_some_and(means_signed_out) {
            self.refusal = Some((
                ServiceRefusal::Auth,
                text::tail(self.last_words.trim(), LAST_WORDS_BYTES).to_owned(),
            ));
        }
    }

    fn whole_message(&mut self, mask: impl Fn(&str) -> String) -> Option<String> {
        let message =
            Some(std::mem::take(&mut self.pieces)).filter(|message| !message.is_empty())?;
        self.last_words = text::tail(&mask(&message), REPLY_BYTES).to_owned();
        Some(message)
    }

    /// This turn's own spend, and the session's totals for the next turn to subtract.
    pub fn spend(&self, harness: &Harness, before: Spend) -> (Spend, Spend) {
        let rules = harness.stream.as_ref();
        let (cost, session_cost) =
            own_and_total(rules.and_then(|rules| rules.cost.as_ref()), self.cost, before.cost);
        let (tokens, session_tokens) = own_and_total(
            rules.and_then(|rules| rules.tokens.as_ref()),
            self.tokens,
            before.tokens.map(|n| n as f64),
        );
        let whole = |tokens: Option<f64>| tokens.map(|tokens| tokens as i64);
        (
            Spend { cost: cost.map(to_a_nanodollar), tokens: whole(tokens) },
            Spend { cost: session_cost, tokens: whole(session_tokens) },
        )
    }

    /// Returns the lines that the event adds to the log.
    fn read(
        &mut self,
        rules: &StreamRules,
        event: &Value,
        mask: impl Fn(&str) -> String,
    ) -> Vec<String> {
        let (mut lines, mut has_worked, mut has_more_to_say) = (Vec::new(), false, false);
        for rule in rules.text.iter().filter(|rule| rule.when.holds(event)) {
            for text in rule.path.texts(event) {
                self.pieces += text;
                has_worked = true;
                has_more_to_say = rule.in_pieces && self.pieces.len() < REPLY_BYTES;
                if !has_more_to_say {
                    lines.extend(self.whole_message(&mask));
                }
            }
        }
        if !has_more_to_say {
            lines.extend(self.whole_message(&mask));
        }
        for rule in rules.tools.iter().filter(|rule| rule.when.holds(event)) {
            for call in rule.each.find(event) {
                let Some(name) = rule.name.texts(call).next() else { continue };
                let input =
                    rule.input.iter().find_map(|path| path.texts(call).next()).unwrap_or_default();
                has_worked = true;
                lines
                    .push(format!("→ {name} {}", text::first_line(&mask(input), TOOL_INPUT_CHARS)));
            }
        }
        if has_worked {
            // Work that goes on after a refusal shows that the refusal has passed.
            (self.has_begun, self.has_finished, self.refusal) = (true, false, None);
        }
        let error = rules.errors.iter().filter(|rule| rule.when.holds(event)).find_map(|rule| {
            let message = rule.message.texts(event).next()?;
            rule.contains
                .as_ref()
                .is_none_or(|words| message.to_lowercase().contains(&words.to_lowercase()))
                .then_some((rule, message))
        });
        if let Some((ErrorRule { refusal, retry_after, .. }, message)) = error {
            self.retry_after =
                retry_after.iter().flat_map(|path| path.find(event)).find_map(wait_in);
            self.last_words = text::head(&mask(message), LAST_WORDS_BYTES).to_owned();
            self.refusal =
                refusal.map(|refusal| (refusal, self.last_words.clone())).or(self.refusal.take());
            lines.push(format!("! {message}"));
        }
        tally(&mut self.cost, rules.cost.as_ref(), event);
        tally(&mut self.tokens, rules.tokens.as_ref(), event);
        self.has_finished |= rules.last_events.iter().any(|condition| condition.holds(event));
        lines
    }
}

impl Listener for Listening<'_> {
    fn hear(&mut self, stream: Stream, output: &str) {
        let Listening { transcript, harness, runner, log, control } = self;
        let event =
            (stream == Stream::Event).then(|| serde_json::from_str::<Value>(output).ok()).flatten();
        if let Some((event, path)) = event.as_ref().zip(harness.session_id_path.as_ref())
            && let Some(id) = path.texts(event).last()
            && control.session_id().as_deref() != Some(id)
        {
            control.set_session_id(Some(id.to_owned()));
            // If this runner dies, or the card is steered, the board must know what to resume.
            runner.beat(0).ok();
        }
        event.iter().for_each(|event| runner.observe_usage(harness, UsageSource::Output, event));
        match event.zip(harness.stream.as_ref()) {
            Some((event, rules)) => {
                let lines = transcript.read(rules, &event, |text| log.masker.mask(text));
                lines.into_iter().for_each(|line| log.line(line));
            }
            None => {
                let written = log.write(output);
                // What a CLI prints beside its events is no part of what the agent said.
                if !transcript.has_begun {
                    transcript.last_words =
                        text::tail(&format!("{}{written}", transcript.last_words), REPLY_BYTES)
                            .to_owned();
                }
            }
        }
    }

    fn patience(&self) -> Option<Duration> {
        Some(if self.transcript.has_finished { LINGERING_MAX } else { SILENCE_MAX })
    }
}

/// A number of seconds or of `ms`, bare or after the words "retry after" or "retry in".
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

fn tally(amount: &mut Option<f64>, rule: Option<&AmountRule>, event: &Value) {
    let Some(rule) = rule.filter(|rule| rule.when.holds(event)) else { return };
    let parts = rule.sum.iter().flat_map(|path| path.find(event)).filter_map(Value::as_f64);
    if let Some(sum) = parts.reduce(|sum, part| sum + part) {
        *amount = Some(sum + amount.filter(|_| !rule.whole_session).unwrap_or(0.0));
    }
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
            transcript.read(
                harness.stream.as_ref().unwrap(),
                &serde_json::from_str(line).unwrap(),
                str::to_owned,
            );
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
            events.iter().for_each(|event| {
                drop(transcript.read(harness.stream.as_ref().unwrap(), event, str::to_owned))
            });
            assert_eq!((transcript.last_words.as_str(), transcript.refusal), (prose, None));
        }
    }
}
