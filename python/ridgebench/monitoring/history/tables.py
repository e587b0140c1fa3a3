"""The history's SQL tables, and the migrations between its formats."""

APPLICATION_ID = 0x52494447  # "RIDG"

# Step N turns format N into format N + 1, and an empty file is format 0. Users' files have been
# through these steps, so a change of format is a new step, never an edit.
MIGRATIONS: list[tuple[str, ...]] = [
    (
        """CREATE TABLE runs (
            key INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,
            machine TEXT NOT NULL, date TEXT NOT NULL, context TEXT NOT NULL,
            results INTEGER NOT NULL, failed INTEGER NOT NULL)""",
        """CREATE TABLE series (
            key INTEGER PRIMARY KEY AUTOINCREMENT,
            machine TEXT NOT NULL, device TEXT NOT NULL, workload TEXT NOT NULL,
            name TEXT NOT NULL, layer TEXT NOT NULL, occurrence INTEGER NOT NULL,
            dtype TEXT NOT NULL, pass TEXT NOT NULL, cache TEXT NOT NULL,
            threads INTEGER NOT NULL, chips INTEGER NOT NULL, requested_impl TEXT NOT NULL,
            provenance TEXT NOT NULL, kind TEXT NOT NULL, ops REAL, bytes REAL,
            UNIQUE (machine, device, workload, name, layer, occurrence, dtype, pass, cache,
                    threads, chips, requested_impl, provenance))""",
        """CREATE TABLE points (
            series INTEGER NOT NULL, run INTEGER NOT NULL, status TEXT NOT NULL, reason TEXT,
            time_s REAL, uncertainty REAL, energy_j REAL, power_basis TEXT, roof_fraction REAL,
            impl TEXT, speed REAL, PRIMARY KEY (series, run)) WITHOUT ROWID""",
        """CREATE TABLE findings (
            series INTEGER NOT NULL, run INTEGER NOT NULL, metric TEXT NOT NULL,
            before REAL NOT NULL, after REAL NOT NULL, basis TEXT NOT NULL,
            PRIMARY KEY (series, run, metric)) WITHOUT ROWID""",
        """CREATE TABLE acknowledgements (
            run INTEGER NOT NULL, device TEXT NOT NULL, kind TEXT NOT NULL,
            date TEXT NOT NULL, note TEXT NOT NULL, PRIMARY KEY (run, device, kind))""",
    ),
    # SQLite cannot change a table's UNIQUE columns in place.
    (
        """CREATE TABLE wider_series (
            key INTEGER PRIMARY KEY AUTOINCREMENT,
            machine TEXT NOT NULL, device TEXT NOT NULL, workload TEXT NOT NULL,
            name TEXT NOT NULL, layer TEXT NOT NULL, occurrence INTEGER NOT NULL,
            dtype TEXT NOT NULL, pass TEXT NOT NULL, cache TEXT NOT NULL,
            threads INTEGER NOT NULL, chips INTEGER NOT NULL, requested_impl TEXT NOT NULL,
            provenance TEXT NOT NULL, kind TEXT NOT NULL, ops REAL, bytes REAL,
            runtime TEXT NOT NULL, tensor_parallel INTEGER NOT NULL,
            UNIQUE (machine, device, workload, name, layer, occurrence, dtype, pass, cache,
                    threads, chips, requested_impl, provenance, runtime, tensor_parallel))""",
        "INSERT INTO wider_series SELECT *, 'library', 1 FROM series",
        "DROP TABLE series",
        "ALTER TABLE wider_series RENAME TO series",
    ),
]

_OUT_OF_RANGE = "{} NOT BETWEEN 1e-100 AND 1e100"
IMPOSSIBLE_ROWS = {
    "runs": [],
    "series": ["ops < 0", "bytes < 0", "ops + bytes > 1e100"],
    "points": [
        *map(_OUT_OF_RANGE.format, ("time_s", "energy_j", "speed")),
        "uncertainty NOT BETWEEN 0 AND 1e100",
        "abs(roof_fraction) > 1e100",
    ],
    "findings": [
        *map(_OUT_OF_RANGE.format, ("before", "after")),
        "basis NOT IN ('confirmed', 'detected')",
    ],
    "acknowledgements": [],
}
"""For each table, the conditions that only a damaged row meets."""
