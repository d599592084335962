/** Each update of a run adds twins to its indexes, which would start a search for duplicates that finds next to none. */
const PLAIN = 'WITH (deduplicate_items = off)'

// A reply is not compressed: it is soon replaced, and compressing it takes longer than writing it.
export const sql = `
CREATE TABLE heart_migrations (
  version integer PRIMARY KEY,
  applied_at timestamptz NOT NULL DEFAULT CURRENT_TIMESTAMP
);

CREATE TABLE heart_heartbeats (
  position bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
  id text COLLATE "C" PRIMARY KEY,
  job text COLLATE "C",
  user_id text COLLATE "C",
  workflow_id text COLLATE "C",
  state text COLLATE "C",
  wake_at bigint,
  kept_since bigint,
  data text
);
CREATE INDEX heart_heartbeats_wake_at ON heart_heartbeats (wake_at, position) WHERE wake_at IS NOT NULL;
CREATE INDEX heart_heartbeats_kept_since ON heart_heartbeats (kept_since, position) WHERE kept_since IS NOT NULL;
CREATE INDEX heart_heartbeats_job ON heart_heartbeats (job, position) WHERE job IS NOT NULL;
CREATE INDEX heart_heartbeats_user_id ON heart_heartbeats (user_id, position) WHERE user_id IS NOT NULL;
CREATE INDEX heart_heartbeats_workflow_id ON heart_heartbeats (workflow_id, position) WHERE workflow_id IS NOT NULL;
CREATE INDEX heart_heartbeats_state ON heart_heartbeats (state, position) WHERE state IS NOT NULL;

CREATE TABLE heart_runs (
  position bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
  id text COLLATE "C" PRIMARY KEY,
  job text COLLATE "C",
  user_id text COLLATE "C",
  workflow_id text COLLATE "C",
  heartbeat_id text COLLATE "C",
  state text COLLATE "C",
  ready_at bigint,
  wake_at bigint,
  kept_since bigint,
  open_for text COLLATE "C",
  gate text COLLATE "C",
  progress text,
  data text
);
CREATE INDEX heart_runs_job_ready_at ON heart_runs (job, ready_at, position) ${PLAIN} WHERE ready_at IS NOT NULL;
CREATE INDEX heart_runs_wake_at ON heart_runs (wake_at, position) ${PLAIN} WHERE wake_at IS NOT NULL;
CREATE INDEX heart_runs_kept_since ON heart_runs (kept_since, position) ${PLAIN} WHERE kept_since IS NOT NULL;
CREATE INDEX heart_runs_open_for ON heart_runs (open_for, position) ${PLAIN} WHERE open_for IS NOT NULL;
CREATE INDEX heart_runs_gate ON heart_runs (gate, position) ${PLAIN} WHERE gate IS NOT NULL;
CREATE INDEX heart_runs_job ON heart_runs (job, position) ${PLAIN} WHERE job IS NOT NULL;
CREATE INDEX heart_runs_user_id ON heart_runs (user_id, position) ${PLAIN} WHERE user_id IS NOT NULL;
CREATE INDEX heart_runs_workflow_id ON heart_runs (workflow_id, position) ${PLAIN} WHERE workflow_id IS NOT NULL;
CREATE INDEX heart_runs_heartbeat_id ON heart_runs (heartbeat_id, position) ${PLAIN} WHERE heartbeat_id IS NOT NULL;
CREATE INDEX heart_runs_state ON heart_runs (state, position) ${PLAIN} WHERE state IS NOT NULL;

CREATE TABLE heart_events (
  id bigint PRIMARY KEY,
  at bigint,
  heartbeat_id text COLLATE "C",
  data text
);
CREATE INDEX heart_events_heartbeat_id ON heart_events (heartbeat_id, id) WHERE heartbeat_id IS NOT NULL;

CREATE TABLE heart_jobs (
  position bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
  id text COLLATE "C" PRIMARY KEY,
  app text COLLATE "C",
  data text
);

CREATE TABLE heart_workers (
  position bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
  id text COLLATE "C" PRIMARY KEY,
  app text COLLATE "C",
  expires_at bigint,
  data text
);
CREATE INDEX heart_workers_expires_at ON heart_workers (expires_at, position) WHERE expires_at IS NOT NULL;

CREATE TABLE heart_workflows (
  position bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
  id text COLLATE "C" PRIMARY KEY,
  user_id text COLLATE "C",
  kept_since bigint,
  data text
);
CREATE INDEX heart_workflows_kept_since ON heart_workflows (kept_since, position) WHERE kept_since IS NOT NULL;
CREATE INDEX heart_workflows_user_id ON heart_workflows (user_id, position) WHERE user_id IS NOT NULL;

CREATE TABLE heart_receipts (
  position bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
  id text COLLATE "C" PRIMARY KEY,
  sequence bigint,
  expires_at bigint,
  reply text
);
ALTER TABLE heart_receipts ALTER COLUMN reply SET STORAGE EXTERNAL;
CREATE INDEX heart_receipts_expires_at ON heart_receipts (expires_at, position) WHERE expires_at IS NOT NULL;

CREATE TABLE heart_notes (
  position bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
  id text COLLATE "C" PRIMARY KEY,
  expires_at bigint,
  data text
);
CREATE INDEX heart_notes_expires_at ON heart_notes (expires_at, position) WHERE expires_at IS NOT NULL;
`
