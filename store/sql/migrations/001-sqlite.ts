// Every index ends in the rowid, which is `position`, or `id` for events. `>> 13`: see sqlite-segments.ts.
export const sql = `
CREATE TABLE heart_migrations (
  version INTEGER PRIMARY KEY,
  applied_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP
);

CREATE TABLE heart_heartbeats (
  position INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  job TEXT,
  user_id TEXT,
  workflow_id TEXT,
  state TEXT,
  wake_at INTEGER,
  kept_since INTEGER,
  data TEXT
);
CREATE INDEX heart_heartbeats_wake_at ON heart_heartbeats (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX heart_heartbeats_kept_since ON heart_heartbeats (kept_since) WHERE kept_since IS NOT NULL;
CREATE INDEX heart_heartbeats_job ON heart_heartbeats (job) WHERE job IS NOT NULL;
CREATE INDEX heart_heartbeats_user_id ON heart_heartbeats (position >> 13, user_id) WHERE user_id IS NOT NULL;
CREATE INDEX heart_heartbeats_workflow_id ON heart_heartbeats (workflow_id) WHERE workflow_id IS NOT NULL;
CREATE INDEX heart_heartbeats_state ON heart_heartbeats (state) WHERE state IS NOT NULL;

CREATE TABLE heart_runs (
  position INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  job TEXT,
  user_id TEXT,
  workflow_id TEXT,
  heartbeat_id TEXT,
  state TEXT,
  ready_at INTEGER,
  wake_at INTEGER,
  kept_since INTEGER,
  open_for TEXT,
  gate TEXT,
  progress TEXT,
  data TEXT
);
CREATE INDEX heart_runs_job_ready_at ON heart_runs (job, ready_at) WHERE ready_at IS NOT NULL;
CREATE INDEX heart_runs_wake_at ON heart_runs (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX heart_runs_kept_since ON heart_runs (kept_since) WHERE kept_since IS NOT NULL;
CREATE INDEX heart_runs_open_for ON heart_runs (open_for) WHERE open_for IS NOT NULL;
CREATE INDEX heart_runs_gate ON heart_runs (gate) WHERE gate IS NOT NULL;
CREATE INDEX heart_runs_job ON heart_runs (job) WHERE job IS NOT NULL;
CREATE INDEX heart_runs_user_id ON heart_runs (position >> 13, user_id) WHERE user_id IS NOT NULL;
CREATE INDEX heart_runs_workflow_id ON heart_runs (workflow_id) WHERE workflow_id IS NOT NULL;
CREATE INDEX heart_runs_heartbeat_id ON heart_runs (position >> 13, heartbeat_id) WHERE heartbeat_id IS NOT NULL;
CREATE INDEX heart_runs_state ON heart_runs (state) WHERE state IS NOT NULL;

CREATE TABLE heart_events (
  id INTEGER PRIMARY KEY,
  at INTEGER,
  heartbeat_id TEXT,
  data TEXT
);
CREATE INDEX heart_events_heartbeat_id ON heart_events (id >> 13, heartbeat_id) WHERE heartbeat_id IS NOT NULL;

CREATE TABLE heart_jobs (
  position INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  app TEXT,
  data TEXT
);

CREATE TABLE heart_workers (
  position INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  app TEXT,
  expires_at INTEGER,
  data TEXT
);
CREATE INDEX heart_workers_expires_at ON heart_workers (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE heart_workflows (
  position INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  user_id TEXT,
  kept_since INTEGER,
  data TEXT
);
CREATE INDEX heart_workflows_kept_since ON heart_workflows (kept_since) WHERE kept_since IS NOT NULL;
CREATE INDEX heart_workflows_user_id ON heart_workflows (user_id) WHERE user_id IS NOT NULL;

CREATE TABLE heart_receipts (
  position INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  sequence INTEGER,
  expires_at INTEGER,
  reply TEXT
);
CREATE INDEX heart_receipts_expires_at ON heart_receipts (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE heart_notes (
  position INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  expires_at INTEGER,
  data TEXT
);
CREATE INDEX heart_notes_expires_at ON heart_notes (expires_at) WHERE expires_at IS NOT NULL;
`
