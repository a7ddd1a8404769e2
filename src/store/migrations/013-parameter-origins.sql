-- JSON arrays of names in `parameters`: those that the command set, and those that the scenario
-- derives from others.
ALTER TABLE runs ADD COLUMN set_parameters TEXT NOT NULL DEFAULT '[]';
ALTER TABLE runs ADD COLUMN derived_parameters TEXT NOT NULL DEFAULT '[]';
