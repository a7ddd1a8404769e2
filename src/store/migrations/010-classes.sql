-- How many devices were really simulated. Earlier runs simulated all of them.
ALTER TABLE time_splits ADD COLUMN classes INTEGER;
UPDATE time_splits SET classes = (SELECT devices FROM runs WHERE id = run_id);
