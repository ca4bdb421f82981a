ALTER TABLE "muster"."teams" ADD COLUMN "stalled_on" text;--> statement-breakpoint
-- Earlier releases said it only in words.
UPDATE "muster"."teams" SET "stalled_on" = CASE
	WHEN "reason" ~ '^(verify fails|The checks could not run) on the base' THEN 'base'
	WHEN "reason" ~ '^(verify fails|The checks could not run) on the team''s head' THEN 'head'
	WHEN "reason" ~ '^[0-9]+ changes? cannot land' THEN 'merge'
	WHEN "reason" ~ '^Task [0-9]+ \("' THEN 'tasks'
	WHEN "reason" ~ '^".*" did not land, and \S+ could not mend it' THEN 'mend'
	WHEN "reason" ~ '^Mail went back and forth' THEN 'mail'
	WHEN "reason" ~ '^Agents wait on each other' THEN 'agents'
	ELSE 'failure'
END WHERE "status" = 'stalled';
