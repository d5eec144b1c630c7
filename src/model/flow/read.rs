//! Turns a person's document into a canonical [`Flow`], or into all of its problems.

use serde_json::Value;

use super::{Edge, Flow, FlowTrigger, Node, NodeType, prompts, validate};
use crate::model::input::document::{ObjectReader, Problems};
use crate::model::input::limits;

impl Flow {
    pub fn read(document: &Value) -> Result<Flow, Problems> {
        let (flow, problems) = Flow::draft(document);
        problems.or_ok(flow)
    }

    /// As much of it as could be read, which is fit to be drawn but not to be run.
    pub fn draft(document: &Value) -> (Flow, Problems) {
        let mut problems = Problems::default();
        let mut fields = ObjectReader::of(document, "", &mut problems);
        fields.ignore(&["$schema", "derived", "problem"]);
        let mut flow = Flow {
            key: fields.required("key").unwrap_or_else(|| "flow".to_owned()),
            version: fields.optional("version"),
            enabled: fields.optional("enabled"),
            isolation: fields.optional("isolation").unwrap_or_default(),
            pinned: fields.optional("pinned").unwrap_or_default(),
            trigger: FlowTrigger::default(),
            nodes: Vec::new(),
            edges: Vec::new(),
        };
        let trigger: Option<Value> = fields.required("trigger");
        let nodes: Option<Vec<Value>> = fields.required("nodes");
        let edges: Option<Vec<Value>> = fields.required("edges");
        fields.finish();

        if let Some(trigger) = trigger {
            flow.trigger = read_trigger(&trigger, &mut problems);
        }
        let (Some(nodes), Some(edges)) = (nodes, edges) else { return (flow, problems) };
        if nodes.len() > limits::NODES || edges.len() > limits::NODES * 10 {
            let message = format!("The limit is {} nodes, with ten edges each.", limits::NODES);
            problems.add("nodes", message + " Split the flow over several stages.");
            return (flow, problems);
        }
        let mut flawed = validate::UnreadableParts::default();
        for (index, node) in nodes.iter().enumerate() {
            let before = problems.0.len();
            flow.nodes.push(read_node(node, &format!("nodes[{index}]"), &mut problems));
            flawed.nodes.push(problems.0.len() > before);
        }
        for (index, edge) in edges.iter().enumerate() {
            let before = problems.0.len();
            flow.edges.push(read_edge(edge, &format!("edges[{index}]"), &mut problems));
            flawed.edges.push(problems.0.len() > before);
        }
        validate::check(&flow, &flawed, &mut problems);
        (flow, problems)
    }
}

fn read_trigger(value: &Value, problems: &mut Problems) -> FlowTrigger {
    let mut fields = ObjectReader::of(value, "trigger", problems);
    // The columns on either side follow from the board's order, whatever the document says.
    fields.ignore(&["pulls_from", "lands_on"]);
    let stage = match fields.optional("works_in") {
        Some(works_in) => fields.optional("stage").or(Some(works_in)),
        None => fields.required("stage"),
    };
    fields.finish();
    FlowTrigger { stage: stage.unwrap_or_default() }
}

fn read_node(value: &Value, place: &str, problems: &mut Problems) -> Node {
    let mut fields = ObjectReader::of(value, place, problems);
    let key = fields.required("key").unwrap_or_default();
    let kind = fields.required("type").unwrap_or(NodeType::Gate);
    let mut text = |key| fields.optional::<String>(key).filter(|text| !text.trim().is_empty());
    let canonical =
        |run: String| run.replace("{sub_task}", "{task}").replace("{sub_task_id}", "{task_id}");
    let node = Node {
        key,
        kind,
        run: text("run")
            .map(|run| prompts::reference_for_a_copy(&run).unwrap_or_else(|| canonical(run))),
        llm: text("llm"),
        model: text("model"),
        effort: text("effort"),
        agent: text("agent"),
        max_retries: fields.optional("max_retries").unwrap_or_default(),
        retry_backoff: fields.optional("retry_backoff"),
        timeout_minutes: fields.optional("timeout_minutes"),
        success_check: fields.optional("success_check"),
        success_check_before: fields.optional("success_check_before").unwrap_or_default(),
        success_check_interval: fields.optional("success_check_interval"),
        success_check_timeout: fields.optional("success_check_timeout"),
        foreach: fields.optional("foreach"),
        expects_commits: fields.optional("expects_commits").unwrap_or_default(),
        reads: fields.optional("reads").unwrap_or_default(),
        writes: fields.optional("writes").unwrap_or_default(),
        role: fields.optional("role"),
        max_parallel: fields.optional("max_parallel"),
    };
    fields.finish();
    node
}

fn read_edge(value: &Value, place: &str, problems: &mut Problems) -> Edge {
    let mut fields = ObjectReader::of(value, place, problems);
    let edge = Edge {
        from: fields.required("from").unwrap_or_default(),
        on: fields.optional("on"),
        to: fields.required("to").unwrap_or_default(),
        max_loops: fields.optional("max_loops"),
        when: fields.optional("when"),
    };
    fields.finish();
    edge
}
