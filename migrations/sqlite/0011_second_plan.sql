-- While a run awaits a second plan: what that plan has to ignore, as JSON.
ALTER TABLE runs ADD COLUMN second_plan_ignores TEXT;
