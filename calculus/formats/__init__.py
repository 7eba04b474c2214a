"""The files that users keep: traces, certificates, audit records and baselines."""
