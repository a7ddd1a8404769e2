-- What a simulated run's devices need. These are NULL where that is not known.
ALTER TABLE time_splits ADD COLUMN memory_bytes REAL; -- on the fullest device
ALTER TABLE device_splits ADD COLUMN memory_bytes REAL;
