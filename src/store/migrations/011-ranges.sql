-- Four in five real times lie between these. Only a simulated run has them.
ALTER TABLE runs ADD COLUMN time_low_us REAL;
ALTER TABLE runs ADD COLUMN time_high_us REAL;
