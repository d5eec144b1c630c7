//! Says in words how two exports of a board differ.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde_json::Value;

/// One of a template's lists.
struct List {
    field: &'static str,
    /// What one of its items is called.
    noun: &'static str,
    /// The field that names an item.
    name_field: &'static str,
}

const LISTS: [List; 4] = [
    List { field: "stages", noun: "stage", name_field: "name" },
    List { field: "flows", noun: "flow", name_field: "key" },
    List { field: "harnesses", noun: "harness", name_field: "key" },
    List { field: "agents", noun: "agent", name_field: "name" },
];

/// One line for each part that was added, changed or removed between two templates' JSON.
pub fn between(before: &Value, after: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    for list in &LISTS {
        lines.extend(list.changes(before, after));
    }
    for name in changed_fields(&before["settings"], &after["settings"]) {
        lines.push(match &after["settings"][name] {
            Value::Null => format!("set {name} to its default"),
            value => format!("set {name} to {value}"),
        });
    }
    lines
}

impl List {
    fn changes(&self, before: &Value, after: &Value) -> Vec<String> {
        let noun = self.noun;
        let mut lines = Vec::new();
        for new in self.items(after) {
            let name = self.name_of(new);
            match self.find(before, name) {
                None => lines.push(format!("add the {noun} {name}")),
                Some(old) if old != new => {
                    lines.push(format!("change the {noun} {name} ({})", field_changes(old, new)));
                }
                Some(_) => {}
            }
        }
        for old in self.items(before) {
            let name = self.name_of(old);
            if self.find(after, name).is_none() {
                lines.push(format!("remove the {noun} {name}"));
            }
        }
        lines
    }

    fn items<'a>(&self, template: &'a Value) -> &'a [Value] {
        template[self.field].as_array().map(Vec::as_slice).unwrap_or_default()
    }

    fn name_of<'a>(&self, item: &'a Value) -> &'a str {
        item[self.name_field].as_str().unwrap_or_default()
    }

    fn find<'a>(&self, template: &'a Value, name: &str) -> Option<&'a Value> {
        self.items(template).iter().find(|item| self.name_of(item) == name)
    }
}

/// Names each field that differs, with both values where they are short.
fn field_changes(old: &Value, new: &Value) -> String {
    let is_long = |value: &Value| value.is_array() || value.is_object();
    let describe = |field: &str| {
        if is_long(&old[field]) || is_long(&new[field]) {
            field.to_owned()
        } else {
            format!("{field} from {} to {}", old[field], new[field])
        }
    };
    changed_fields(old, new).into_iter().map(describe).join(", ")
}

fn changed_fields<'a>(old: &'a Value, new: &'a Value) -> BTreeSet<&'a str> {
    let objects = [old, new].into_iter().filter_map(Value::as_object);
    let fields = objects.flat_map(|object| object.keys()).map(String::as_str);
    fields.filter(|field| old[field] != new[field]).collect()
}
