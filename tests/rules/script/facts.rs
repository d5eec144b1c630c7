//! What a script can say of the board: each fact by its name, as text.

use relay::model::flow::metrics::Period;
use serde_json::{Value, json};

use super::Script;

impl Script {
    pub(super) fn fact(&self, name: &str) -> String {
        let word = |value: &Value| {
            value.as_str().map_or_else(
                || if value.is_null() { "none".to_owned() } else { value.to_string() },
                str::to_owned,
            )
        };
        let all = |list: &Value, each: &dyn Fn(&Value) -> Option<String>| {
            list.as_array().into_iter().flatten().filter_map(each).collect::<Vec<_>>().join(", ")
        };
        let claim = json!(self.last_claim);
        match name {
            "claimed" if claim.is_null() => return "none".to_owned(),
            "claimed" => return format!("{} {}", word(&claim["ref"]), word(&claim["node_id"])),
            "session" => return word(&claim["resume_session"]),
            "model" | "effort" | "run_text" => return word(&claim[name.trim_end_matches("_text")]),
            "harness" => return word(&claim["harness"]["key"]),
            "findings" | "prior_detail" | "guidance" | "discussion" | "task" | "task_body" => {
                return word(&claim["vars"][name]);
            }
            "stoppage" => return self.world.read(|tx| Ok(word(&json!(tx.stoppage()?)["ref"]))),
            "check" => return claim["success_check"].to_string(),
            "cards" => {
                return self.world.read(|tx| {
                    Ok(all(&json!(tx.board_view(true)?.cards), &|card| Some(word(&card["title"]))))
                });
            }
            // Takes them from the queue.
            "told" => {
                let take = || {
                    let (_, message) = self.world.read(|tx| tx.next_messages()).pop()?;
                    self.world
                        .as_person(move |tx| {
                            tx.note_a_try(&message.id, None).map(|()| message.event.to_string())
                        })
                        .ok()
                };
                return std::iter::from_fn(take).collect::<Vec<_>>().join(", ");
            }
            "audit" => {
                return self.world.read(|tx| {
                    Ok(all(&json!(tx.audit("work", Period::All)?.findings), &|finding| {
                        Some(format!("{} {}", word(&finding["check"]), word(&finding["node_key"])))
                    }))
                });
            }
            "reply" => return self.last_reply.to_string(),
            "stages" => {
                return self
                    .world
                    .read(|tx| Ok(all(&json!(tx.stages()), &|stage| Some(word(&stage["name"])))));
            }
            "inbox" => {
                return self
                    .world
                    .read(|tx| Ok(all(&json!(tx.inbox()?), &|card| Some(word(&card["id"])))));
            }
            "queue" => {
                return self
                    .world
                    .read(|tx| Ok(all(&json!(tx.queue()?), &|job| Some(word(&job["ref"])))));
            }
            _ => {}
        }
        let [card, runs, why] = self.world.read(|tx| {
            Ok([
                json!(tx.card_view(&self.card)?),
                json!(tx.runs(&self.card)?),
                json!(tx.diagnose(&self.card)?),
            ])
        });
        let (run, attempts) = (&runs[0], &runs[0]["node_executions"]);
        match name {
            "at" => format!("{} {}", word(&card["stage"]), word(&card["status"])),
            "run" => format!("{} {}", word(&run["status"]), word(&run["parked_reason"]))
                .trim_end_matches(" none")
                .to_owned(),
            "runs" => runs.as_array().unwrap().len().to_string(),
            "jobs" => all(attempts, &|e| {
                e["finished_at"]
                    .is_null()
                    .then(|| format!("{} {}.{}", word(&e["node_key"]), e["visit"], e["attempt"]))
            }),
            "history" => all(attempts, &|e| {
                (!e["finished_at"].is_null())
                    .then(|| format!("{} {}", word(&e["node_key"]), word(&e["outcome"])))
            }),
            "details" => all(attempts, &|e| Some(word(&e["detail"]))),
            "failure" => word(&run["failure_detail"]),
            "version" => word(&run["flow_version"]),
            "ticks" => all(&card["sub_tasks"], &|task| {
                Some(if task["done"] == true { "x" } else { "-" }.to_owned())
            })
            .replace(", ", ""),
            "timeline" => card["timeline"].to_string(),
            "why" => word(&why["verdict"]),
            "because" => word(&why["detail"]),
            "fix" => word(&why["fix"]),
            field => word(card.get(field).unwrap_or_else(|| panic!("no such fact: {field}"))),
        }
    }
}
