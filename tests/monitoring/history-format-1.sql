-- A history of format 1, which every later version must open. It has every table, and every kind of
-- row. Never edit it: a new format gets a file of its own.
PRAGMA application_id = 1380533319;
PRAGMA user_version = 1;

-- Three nights, the last cut short; an imported results file; and Google Benchmark's JSON.
CREATE TABLE runs (
  key INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,
  machine TEXT NOT NULL, date TEXT NOT NULL, context TEXT NOT NULL,
  results INTEGER NOT NULL, failed INTEGER NOT NULL);
INSERT INTO runs VALUES
  (1, '0123456789abcdef', 'lab', '2026-01-01T02:00:00.000000+00:00', '{"suite": "default", "whole": true, "facts": {"ridgebench": "0.1.0", "commit": "aaaa1111", "OMP_PLACES": "cores"}, "devices": {"cpu": {"facts": {"onednn": "3.2.0"}, "roofs": {"compute": {"f32": 200000000000.0}, "bandwidth": {"l2": 200000000000.0, "dram": 50000000000.0}, "capacity": {"l2": 1048576}, "launch_s": 2e-06}}, "chip": {"facts": {"memory_bandwidth_gb_s": 34.0}, "roofs": {"compute": {"int8": 90000000000000.0}, "bandwidth": {"dram": 34000000000.0}, "capacity": {}, "launch_s": 0.0}}}, "troubles": [], "warnings": []}', 6, 0),
  (2, 'fedcba9876543210', 'lab', '2026-01-02T02:00:00.000000+00:00', '{"suite": "default", "whole": true, "facts": {"ridgebench": "0.1.0", "commit": "bbbb2222", "OMP_PLACES": "cores"}, "devices": {"cpu": {"facts": {"onednn": "3.3.0"}, "roofs": {"compute": {"f32": 200000000000.0}, "bandwidth": {"l2": 200000000000.0, "dram": 50000000000.0}, "capacity": {"l2": 1048576}, "launch_s": 2e-06}}, "chip": {"facts": {"memory_bandwidth_gb_s": 17.0}, "roofs": {"compute": {"int8": 90000000000000.0}, "bandwidth": {"dram": 17000000000.0}, "capacity": {}, "launch_s": 0.0}}}, "troubles": [{"kind": "device-gone", "device": "cuda", "reason": "no driver"}], "warnings": []}', 6, 2),
  (3, '1111222233334444', 'lab', '2026-01-03T02:00:00.000000+00:00', '{"suite": "default", "whole": false, "facts": {"ridgebench": "0.1.0", "commit": "bbbb2222", "OMP_PLACES": "cores"}, "devices": {"cpu": {"facts": {"onednn": "3.3.0"}, "roofs": {"compute": {"f32": 200000000000.0}, "bandwidth": {"l2": 200000000000.0, "dram": 50000000000.0}, "capacity": {"l2": 1048576}, "launch_s": 2e-06}}, "chip": {"facts": {"memory_bandwidth_gb_s": 17.0}, "roofs": {"compute": {"int8": 90000000000000.0}, "bandwidth": {"dram": 17000000000.0}, "capacity": {}, "launch_s": 0.0}}}, "troubles": [{"kind": "device-gone", "device": "cuda", "reason": "no driver"}, {"kind": "crashed", "device": "chip", "reason": "Segmentation fault"}], "warnings": ["the budget ended after 2 results of net"], "seconds": {"cpu": {"other": 0.5}}}', 2, 0),
  (4, '5555666677778888', 'büro', '2026-01-02T05:00:00.000000+00:00', '{"facts": {"ridgebench": "0.1.0", "seconds": 0.1}, "devices": {"v100": {"facts": {}, "roofs": null}}, "troubles": []}', 1, 0),
  (5, '9999aaaabbbbcccc', 'büro', '2026-01-03T05:00:00.000000+00:00', '{"facts": {"num_cpus": 8}, "devices": {}, "troubles": []}', 1, 0);

CREATE TABLE series (
  key INTEGER PRIMARY KEY AUTOINCREMENT,
  machine TEXT NOT NULL, device TEXT NOT NULL, workload TEXT NOT NULL,
  name TEXT NOT NULL, layer TEXT NOT NULL, occurrence INTEGER NOT NULL,
  dtype TEXT NOT NULL, pass TEXT NOT NULL, cache TEXT NOT NULL,
  threads INTEGER NOT NULL, chips INTEGER NOT NULL, requested_impl TEXT NOT NULL,
  provenance TEXT NOT NULL, kind TEXT NOT NULL, ops REAL, bytes REAL,
  UNIQUE (machine, device, workload, name, layer, occurrence, dtype, pass, cache,
          threads, chips, requested_impl, provenance));
INSERT INTO series VALUES
  (1, 'lab', 'cpu', 'net', 'a', 'gemm:m=64,n=64,k=64', 1, 'f32', 'forward', 'cold', 2, 1, '', 'measured', 'gemm', 524288.0, 49152.0),
  (2, 'lab', 'cpu', 'net', 'b', 'gemm:m=64,n=64,k=64', 1, 'f32', 'forward', 'cold', 2, 1, '', 'measured', 'gemm', 524288.0, 49152.0),
  (3, 'lab', 'cpu', 'net', 'b', 'gemm:m=64,n=64,k=64', 2, 'f32', 'forward', 'cold', 2, 1, '', 'measured', 'gemm', 524288.0, 49152.0),
  (4, 'lab', 'cpu', 'other', 'c', 'gemm:m=64,n=64,k=64', 1, 'f32', 'forward', 'warm', 2, 1, 'onednn', 'measured', 'gemm', 524288.0, 49152.0),
  (5, 'lab', 'chip', 'net', 'a', 'gemm:m=64,n=64,k=64', 1, 'int8', 'forward', 'cold', 0, 1, '', 'emulated', 'gemm', 524288.0, 12288.0),
  (6, 'lab', 'cpu', 'net', 'd', 'gemm:m=8,n=8,k=8', 1, 'f32', 'forward', 'cold', 2, 1, '', 'measured', 'gemm', 1024.0, 768.0),
  (7, 'büro', 'v100', 'net', 'a', 'gemm:m=64,n=64,k=64', 1, 'f16', 'training', '4', 0, 2, '', 'modelled', 'gemm', 524288.0, 24576.0),
  (8, 'büro', 'cpu', 'bench', 'BM_copy/64', '', 1, '', '', '', 1, 1, '', 'measured', '', NULL, NULL);

CREATE TABLE points (
  series INTEGER NOT NULL, run INTEGER NOT NULL, status TEXT NOT NULL, reason TEXT,
  time_s REAL, uncertainty REAL, energy_j REAL, power_basis TEXT, roof_fraction REAL,
  impl TEXT, speed REAL, PRIMARY KEY (series, run)) WITHOUT ROWID;
INSERT INTO points VALUES
  (1, 1, 'ok', NULL, 1e-05, 0.02, 0.00064, 'tdp', 0.25, 'onednn:gemm', 1.0),
  (1, 2, 'ok', NULL, 2e-05, 0.02, 0.00128, 'tdp', 0.25, 'onednn:gemm', 1.0),
  (1, 3, 'ok', NULL, 2e-05, 0.02, 0.00128, 'tdp', 0.25, 'onednn:gemm', 1.0),
  (2, 1, 'ok', NULL, 1e-05, 0.02, NULL, NULL, 0.25, 'onednn:gemm', 1.0),
  (2, 2, 'failed', 'wrong value', NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (3, 1, 'ok', NULL, 1e-05, 0.02, 0.0001, 'metered', 0.25, 'onednn:gemm', 1.0),
  (3, 2, 'ok', 'wmma failed: wrong value', 1e-05, 0.02, 0.0003, 'metered', 0.25, 'onednn:gemm', 1.0),
  (4, 1, 'ok', NULL, 4e-05, 0.02, NULL, NULL, 0.25, 'onednn:gemm', 1.0),
  (4, 2, 'ok', NULL, 2e-05, 0.02, NULL, NULL, 0.25, 'onednn:gemm', 1.0),
  (4, 3, 'ok', NULL, 3e-05, 0.02, NULL, NULL, 0.25, 'onednn:gemm', 1.0),
  (5, 1, 'ok', NULL, 1e-06, NULL, 3.9999999999999996e-05, 'activity', 0.5, 'systolic:matrix', NULL),
  (5, 2, 'ok', NULL, 2e-06, NULL, 7.999999999999999e-05, 'activity', 0.5, 'systolic:matrix', NULL),
  (6, 1, 'ok', NULL, 1e-06, 0.02, NULL, NULL, 0.25, 'onednn:gemm', 1.0),
  (6, 2, 'unsupported', 'no kernel', NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (7, 4, 'ok', NULL, 5e-06, 0.05, NULL, NULL, 0.01, 'model', NULL),
  (8, 5, 'ok', NULL, 9.9e-07, NULL, NULL, NULL, NULL, NULL, NULL);

CREATE TABLE findings (
  series INTEGER NOT NULL, run INTEGER NOT NULL, metric TEXT NOT NULL,
  before REAL NOT NULL, after REAL NOT NULL, basis TEXT NOT NULL,
  PRIMARY KEY (series, run, metric)) WITHOUT ROWID;
INSERT INTO findings VALUES
  (1, 2, 'time', 1e-05, 2e-05, 'confirmed'),
  (3, 2, 'energy', 0.0001, 0.0003, 'confirmed'),
  (4, 2, 'time', 4e-05, 2e-05, 'detected');

CREATE TABLE acknowledgements (
  run INTEGER NOT NULL, device TEXT NOT NULL, kind TEXT NOT NULL,
  date TEXT NOT NULL, note TEXT NOT NULL, PRIMARY KEY (run, device, kind));
INSERT INTO acknowledgements VALUES
  (2, 'cpu', 'slower', '2026-01-02T09:00:00.000000+00:00', 'known'),
  (2, 'cpu', 'faster', '2026-01-02T09:00:00.000000+00:00', ''),
  (3, 'chip', 'crashed', '2026-01-03T09:00:00.000000+00:00', 'it''s mended');
