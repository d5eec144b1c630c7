// The changes that the flow editor's forms make to a draft. Nothing here touches the page.

/** @typedef {{key: string, type: string}} FlowNode */
/** @typedef {{from: string, to?: string, on?: string}} FlowEdge */
/** @typedef {{nodes: FlowNode[], edges: FlowEdge[]}} FlowDraft It need not be valid. */

/**
 * @param {FlowDraft} draft
 * @param {string} path Such as `nodes/0/run`.
 * @param {unknown} value `undefined` takes the key out.
 * @throws If the value is a node's key that is blank or taken.
 */
export function setValue(draft, path, value) {
  const steps = path.split('/');
  const name = steps.pop() ?? '';
  /** @type {any} */
  let owner = draft;
  for (const step of steps) {
    owner[step] ??= {};
    owner = owner[step];
  }
  if (name === 'key') renameNode(draft, owner, String(value ?? ''));
  else owner[name] = value;
}

/**
 * A key that is blank or taken is refused, since the node's edges could not follow it there.
 * @param {FlowDraft} draft
 * @param {FlowNode} node
 * @param {string} key
 */
function renameNode({ nodes, edges }, node, key) {
  const otherKeys = nodes.filter((other) => other !== node).map((other) => other.key);
  if (key === '') throw new Error('A node needs a key.');
  if (otherKeys.includes(key)) throw new Error(`There is already a node ${key}.`);
  // If two nodes had the old key, the edges stay with the other.
  if (!otherKeys.includes(node.key)) {
    for (const edge of edges) {
      if (edge.from === node.key) edge.from = key;
      if (edge.to === node.key) edge.to = key;
    }
  }
  node.key = key;
}

/**
 * @param {FlowDraft} draft
 * @param {string} key It gets a number if this is empty.
 * @param {string} type
 */
export function addNode({ nodes }, key, type) {
  nodes.push({ key: key || `node_${nodes.length + 1}`, type });
}

/**
 * Removes a node. What led to it now leads to where its success did.
 * @param {FlowDraft} draft
 * @param {number} index
 */
export function removeNode(draft, index) {
  const [{ key }] = draft.nodes.splice(index, 1);
  if (draft.nodes.some((node) => node.key === key)) return;
  const successes = draft.edges.filter((edge) => edge.from === key && edge.on === 'succeeded');
  const onward = successes.find((edge) => edge.to !== key)?.to;
  const kept = [];
  for (const edge of draft.edges) {
    if (edge.from === key) continue;
    if (edge.to !== key) {
      kept.push(edge);
    } else if (onward && onward !== edge.from) {
      kept.push({ ...edge, to: onward });
    }
  }
  draft.edges = kept;
}

/**
 * Adds the edge that is most likely to be wanted next.
 * @param {FlowDraft} draft
 * @param {string} from
 */
export function addEdge({ nodes, edges }, from) {
  if (from === 'start') {
    edges.push({ from, to: nodes.at(0)?.key });
    return;
  }
  if (nodes.some((node) => node.key === from && node.type === 'fan_out')) {
    edges.push({ from, to: nodes.at(-1)?.key });
    return;
  }
  const used = edges.filter((edge) => edge.from === from).map((edge) => edge.on);
  const unused = ['succeeded', 'failed', 'partial'].find((outcome) => !used.includes(outcome));
  const on = unused ?? 'succeeded';
  edges.push({ from, on, to: on === 'succeeded' ? 'done' : 'needs_input' });
}
