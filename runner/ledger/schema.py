"""The ledger's tables. Its version is the number of migrations applied; released ones never change.

Times are seconds of Unix time. The features' tables are created here too, because one file has one
version, but only a feature's own `store.py` reads and writes them.
"""

MIGRATIONS = [
    """
    CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;

    -- The last good copy of the registry, and how far each job has come.
    CREATE TABLE jobs (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT NOT NULL UNIQUE,
        state TEXT NOT NULL,        -- active, paused, invalid or removed
        spec BLOB,                  -- the job as last validated
        timezone TEXT,
        next_slot INTEGER,          -- the first slot without an entry in runs
        due_at INTEGER,             -- next_slot plus jitter; 0 until a tick has seen the job
        boot TEXT,                  -- of an @reboot job: the last boot that it was served for
        runs_started INTEGER NOT NULL DEFAULT 0,
        last_output INTEGER,        -- the newest run with real output
        last_result INTEGER,        -- the newest run that showed whether the job works
        removed_at REAL,
        lane TEXT NOT NULL DEFAULT 'script',    -- script, agent or remote: whose room it takes
        starts_at REAL              -- of a job that no tick has seen: when it was edited
    );
    CREATE INDEX jobs_due ON jobs (due_at) WHERE state = 'active';
    CREATE INDEX jobs_reboot ON jobs (boot) WHERE boot IS NOT NULL;

    -- When a job was added, paused, resumed or rescheduled, to explain slots without an entry.
    CREATE TABLE changes (
        job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
        at REAL NOT NULL,
        state TEXT NOT NULL
    );
    CREATE INDEX changes_of_job ON changes (job);

    -- What a job carries from one run to the next, such as its checkpoint.
    CREATE TABLE carried (
        job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
        name TEXT NOT NULL,
        value BLOB NOT NULL,
        PRIMARY KEY (job, name)
    );

    CREATE TABLE runs (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        job INTEGER NOT NULL REFERENCES jobs,
        trigger TEXT NOT NULL,
        upstream INTEGER,           -- the run that this one comes after
        slot INTEGER NOT NULL,
        last_slot INTEGER NOT NULL, -- slots that did not run may share an entry
        slots INTEGER NOT NULL DEFAULT 1,
        status TEXT NOT NULL,
        attempt INTEGER NOT NULL DEFAULT 0,
        reason TEXT,
        reason_code TEXT,
        silent INTEGER NOT NULL DEFAULT 0,
        exit_code INTEGER,
        not_before REAL NOT NULL DEFAULT 0,
        claimed_at REAL NOT NULL,
        started_at REAL,
        finished_at REAL,
        queue TEXT,                 -- a live run that has one is abroad, and has a handoff
        host TEXT
    );
    CREATE UNIQUE INDEX runs_once ON runs (job, slot) WHERE trigger = 'schedule';
    CREATE INDEX runs_of_job ON runs (job, id);
    CREATE INDEX runs_live ON runs (job, id) WHERE status IN ('queued', 'running');
    CREATE INDEX runs_queued ON runs (slot, id) WHERE status = 'queued';
    CREATE INDEX runs_running ON runs (id) WHERE status = 'running';
    CREATE INDEX runs_finished ON runs (finished_at);

    CREATE TABLE handoffs (
        run INTEGER PRIMARY KEY REFERENCES runs,
        key TEXT NOT NULL,
        errand BLOB,                -- NULL once a host has started it
        timeout REAL NOT NULL,
        rehearsal INTEGER NOT NULL,
        stop TEXT,                  -- why it should stop: cancelled, paused, removed or edited
        silent_since REAL
    );

    CREATE TABLE visits (
        key TEXT PRIMARY KEY,
        run INTEGER NOT NULL UNIQUE REFERENCES runs ON DELETE CASCADE,
        report BLOB                 -- until the queue has it
    );

    CREATE TABLE logs (
        run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
        attempt INTEGER NOT NULL,
        name TEXT NOT NULL,         -- stdout, stderr or output
        text TEXT NOT NULL,
        PRIMARY KEY (run, attempt, name)
    );

    CREATE TABLE messages (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        key TEXT NOT NULL,          -- lets a service recognise a second copy
        run INTEGER REFERENCES runs ON DELETE CASCADE,
        target TEXT NOT NULL,
        status TEXT NOT NULL,       -- pending, sent or dead
        attempts INTEGER NOT NULL DEFAULT 0,
        error TEXT,
        not_before REAL NOT NULL DEFAULT 0,
        held INTEGER NOT NULL DEFAULT 0,        -- waits for a token or a plugin
        queued_at REAL NOT NULL,
        parts_sent INTEGER NOT NULL DEFAULT 0,
        failures INTEGER NOT NULL DEFAULT 0,    -- of the current part
        unconfirmed REAL NOT NULL DEFAULT 0,    -- copies of it that have probably arrived
        content BLOB,               -- NULL once sent or dropped
        parts BLOB
    );
    CREATE INDEX messages_of_run ON messages (run);
    CREATE INDEX messages_pending ON messages (target, id) WHERE status = 'pending';
    CREATE INDEX messages_undelivered ON messages (id) WHERE content IS NOT NULL;

    CREATE TABLE attachments (
        message INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
        name TEXT NOT NULL,
        data BLOB NOT NULL
    );
    CREATE INDEX attachments_of_message ON attachments (message);

    -- Outlives the runs, which retention may take before their month's budget has ended.
    CREATE TABLE spending (
        id INTEGER PRIMARY KEY,
        run INTEGER NOT NULL,
        job INTEGER NOT NULL REFERENCES jobs,
        model TEXT NOT NULL,
        day TEXT NOT NULL,          -- in the zone of the settings
        state TEXT NOT NULL DEFAULT 'reserved', -- then settled or unconfirmed
        turns INTEGER NOT NULL DEFAULT 0,
        input_tokens INTEGER NOT NULL DEFAULT 0,
        output_tokens INTEGER NOT NULL DEFAULT 0,
        cost_usd REAL               -- the worst case until it is settled; NULL if unknown
    );
    CREATE INDEX spending_of_run ON spending (run);
    CREATE INDEX spending_by_day ON spending (day, state, cost_usd);

    CREATE TABLE incidents (key TEXT PRIMARY KEY, state BLOB NOT NULL);

    -- Alerts that wait a moment for others, to be sent as one message.
    CREATE TABLE notices (
        id INTEGER PRIMARY KEY,
        target TEXT NOT NULL,
        kind TEXT NOT NULL,         -- alert, reminder or recovery
        line TEXT NOT NULL,
        detail TEXT NOT NULL,
        raised_at REAL NOT NULL
    );
    """,
    """
    ALTER TABLE runs ADD COLUMN record_only INTEGER NOT NULL DEFAULT 0;
    UPDATE runs INDEXED BY runs_live SET record_only = true
    WHERE status IN ('queued', 'running')
        AND (trigger = 'guest' OR id IN (SELECT run FROM handoffs WHERE rehearsal));
    ALTER TABLE runs ADD COLUMN held_by TEXT;
    ALTER TABLE runs ADD COLUMN is_past INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE runs ADD COLUMN is_muted INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE runs ADD COLUMN overrides BLOB;     -- the fields that were changed for this run
    ALTER TABLE runs ADD COLUMN spec BLOB;          -- the job with those, while the run is live
    ALTER TABLE runs ADD COLUMN output_bytes INTEGER;
    ALTER TABLE handoffs DROP COLUMN rehearsal;

    ALTER TABLE jobs ADD COLUMN active_since REAL;  -- when it was added or resumed
    ALTER TABLE jobs ADD COLUMN succeeded_at REAL;
    ALTER TABLE jobs ADD COLUMN output_at REAL;
    ALTER TABLE jobs ADD COLUMN failures INTEGER NOT NULL DEFAULT 0;    -- since that success
    UPDATE jobs SET
        active_since = (SELECT max(at) FROM changes WHERE job = jobs.id),
        output_at = (SELECT finished_at FROM runs WHERE id = last_output),
        succeeded_at = (
            SELECT finished_at FROM runs INDEXED BY runs_of_job
            WHERE job = jobs.id AND id <= last_result
                AND (status = 'ok' OR reason_code = 'unchanged') ORDER BY id DESC LIMIT 1);

    -- The limits of each lane, which hold until a tick has read the registry again.
    INSERT INTO meta SELECT 'memory of lanes', CAST(json_object(
        'agent', json_object('agent', json_extract(CAST(value AS TEXT), '$.max_parallel_agents')),
        'remote', json_object('remote', 0)) AS BLOB)
    FROM meta WHERE key = 'settings';

    -- A key outlives its run, so that an event that is offered again and again still runs once.
    CREATE TABLE event_keys (
        job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
        kind TEXT NOT NULL,
        key TEXT NOT NULL,
        offered_at REAL NOT NULL,
        PRIMARY KEY (job, kind, key)
    ) WITHOUT ROWID;

    CREATE TABLE payloads (
        run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
        event BLOB NOT NULL
    );

    -- Of a run whose output waits to be released.
    CREATE TABLE held_results (
        run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
        result BLOB NOT NULL
    );

    -- A target's messages keep their order within a lane, and one lane never holds up another.
    ALTER TABLE messages ADD COLUMN lane TEXT NOT NULL DEFAULT '';
    DROP INDEX messages_pending;
    CREATE INDEX messages_pending ON messages (target, lane, id) WHERE status = 'pending';
    ALTER TABLE messages ADD COLUMN release_at REAL NOT NULL DEFAULT 0;

    CREATE TABLE digest_sources (
        source INTEGER NOT NULL,
        job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
        PRIMARY KEY (source, job)
    ) WITHOUT ROWID;

    -- Copies, so that retention may take the runs that they came from.
    CREATE TABLE digest_items (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
        source TEXT NOT NULL,
        at REAL NOT NULL,
        text TEXT NOT NULL
    );
    CREATE INDEX digest_items_of_job ON digest_items (job, id);

    ALTER TABLE notices ADD COLUMN job TEXT;
    ALTER TABLE notices ADD COLUMN run INTEGER;

    -- A run that waits for a person has one, and a further one each time that it must ask again.
    CREATE TABLE questions (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
        is_open INTEGER NOT NULL,
        state BLOB NOT NULL
    );
    CREATE INDEX questions_of_run ON questions (run, id);
    CREATE INDEX questions_open ON questions (id) WHERE is_open;

    -- The messages in chats whose actions are, or were, on offer.
    CREATE TABLE posts (
        inbox TEXT NOT NULL,
        id TEXT NOT NULL,
        target TEXT NOT NULL,
        topic TEXT NOT NULL,
        at REAL NOT NULL,
        is_open INTEGER NOT NULL,
        state BLOB NOT NULL,
        PRIMARY KEY (inbox, id)
    );
    """,
    """
    CREATE INDEX runs_failed ON runs (job, id)
    WHERE status IN ('failed', 'timeout', 'interrupted', 'missed');

    CREATE TABLE graduations (
        job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
        state BLOB NOT NULL
    );

    -- What a script has saved in the place of a model. What it cost to write is negative.
    CREATE TABLE savings (
        job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
        day TEXT NOT NULL,          -- in the zone of the settings
        runs INTEGER NOT NULL,
        tokens INTEGER NOT NULL,
        usd REAL,                   -- NULL if unknown
        PRIMARY KEY (job, day)
    ) WITHOUT ROWID;
    """,
]

# SQLite has no checksums, but garbled bytes in these columns show, since they hold JSON.
JSON_COLUMNS = {
    "jobs": ("spec",),
    "runs": ("overrides", "spec"),
    "messages": ("content", "parts"),
    "held_results": ("result",),
    **dict.fromkeys(("incidents", "questions", "posts", "graduations"), ("state",)),
}


def is_garbled(column: str) -> str:
    """As a condition in SQL."""
    return f"{column} IS NOT NULL AND NOT json_valid(CAST({column} AS TEXT))"
