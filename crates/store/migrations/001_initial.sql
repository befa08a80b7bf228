-- One text for SQLite and PostgreSQL: TEXT and BIGINT only. Times are milliseconds since 1970.
-- Columns exist where a query needs them; the rest of each record is JSON in `body`.

CREATE TABLE replicas (id BIGINT PRIMARY KEY, beat BIGINT NOT NULL, body TEXT NOT NULL);

-- One row for each commit, numbered in commit order.
CREATE TABLE changes (number BIGINT PRIMARY KEY, body TEXT NOT NULL);

CREATE TABLE documents (
    kind TEXT NOT NULL,
    id TEXT NOT NULL,
    parent TEXT NOT NULL,
    seq BIGINT NOT NULL,
    expires_at BIGINT,
    body TEXT NOT NULL,
    PRIMARY KEY (kind, id)
);
CREATE INDEX documents_by_parent ON documents (kind, parent, seq);
CREATE INDEX documents_by_expiry ON documents (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE agents (id TEXT PRIMARY KEY, host TEXT NOT NULL, body TEXT NOT NULL);
CREATE INDEX agents_by_host ON agents (host);

-- Apart from `agents`, so that a probe does not rewrite the card.
CREATE TABLE cards (agent_id TEXT PRIMARY KEY, body TEXT NOT NULL);

-- What lists need of a task. The task itself is its log.
CREATE TABLE tasks (
    id TEXT PRIMARY KEY,
    seq BIGINT NOT NULL,
    agent_id TEXT NOT NULL,
    direction TEXT NOT NULL,
    conversation_id TEXT,
    parent_id TEXT,
    broadcast_id TEXT,
    scope TEXT,
    state TEXT NOT NULL,
    context_id TEXT,
    remote_id TEXT,
    updated_at BIGINT NOT NULL,
    version BIGINT NOT NULL,
    owner BIGINT,
    body TEXT NOT NULL
);
CREATE INDEX tasks_by_seq ON tasks (seq);
CREATE INDEX tasks_by_state ON tasks (state, direction, seq);
CREATE INDEX tasks_by_agent ON tasks (agent_id, state, seq);
CREATE INDEX tasks_by_conversation ON tasks (conversation_id, seq) WHERE conversation_id IS NOT NULL;
CREATE INDEX tasks_by_parent ON tasks (parent_id, seq) WHERE parent_id IS NOT NULL;
CREATE INDEX tasks_by_broadcast ON tasks (broadcast_id, seq) WHERE broadcast_id IS NOT NULL;
CREATE INDEX tasks_by_scope ON tasks (scope, updated_at) WHERE scope IS NOT NULL;
CREATE INDEX tasks_by_context ON tasks (scope, context_id, seq) WHERE scope IS NOT NULL;
CREATE INDEX tasks_by_remote_id ON tasks (scope, remote_id) WHERE scope IS NOT NULL AND remote_id IS NOT NULL;
CREATE INDEX tasks_by_owner ON tasks (owner) WHERE owner IS NOT NULL;

-- The entries that one commit added; `version` is the number of the last.
CREATE TABLE task_log (task_id TEXT NOT NULL, version BIGINT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (task_id, version));

-- Kept by the writer, so that nothing counts by scanning. An empty agent_id stands for all agents, and one with a
-- space for a scope of inbound tasks.
CREATE TABLE task_counts (
    agent_id TEXT NOT NULL,
    state TEXT NOT NULL,
    n BIGINT NOT NULL,
    last_at BIGINT NOT NULL,
    PRIMARY KEY (agent_id, state)
);
CREATE TABLE task_outcomes (
    hour BIGINT NOT NULL,
    agent_id TEXT NOT NULL,
    state TEXT NOT NULL,
    bucket BIGINT NOT NULL,
    n BIGINT NOT NULL,
    PRIMARY KEY (hour, agent_id, state, bucket)
);

-- Webhooks and alerts. Each queue is delivered in order.
CREATE TABLE deliveries (
    queue TEXT NOT NULL,
    seq BIGINT NOT NULL,
    due_at BIGINT NOT NULL,
    attempts BIGINT NOT NULL,
    target TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (queue, seq)
);
