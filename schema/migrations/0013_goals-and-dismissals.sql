ALTER TABLE "muster"."teams" ADD COLUMN "goal" text;--> statement-breakpoint
ALTER TABLE "muster"."teams" ADD COLUMN "origin" text;--> statement-breakpoint
ALTER TABLE "muster"."teams" ADD COLUMN "dismissal" text;--> statement-breakpoint
-- A lead's description is the first line of its prompt, or its issue's title.
UPDATE "muster"."teams" t SET "goal" = left(coalesce(
	(SELECT a."description" FROM "muster"."agents" a WHERE a."team_id" = t."id" AND a."role" = 'lead' LIMIT 1),
	(SELECT k."subject" FROM "muster"."tasks" k WHERE k."team_id" = t."id" ORDER BY k."id" LIMIT 1),
	(SELECT a."description" FROM "muster"."agents" a
		WHERE a."team_id" = t."id" AND a."description" IS NOT NULL ORDER BY a."id" LIMIT 1)
), 2000);--> statement-breakpoint
UPDATE "muster"."teams" t SET "origin" = '{"kind":"trigger","id":"' || l."trigger_id" || '"}'
	FROM "muster"."forge_links" l WHERE l."team_id" = t."id" AND l."trigger_id" IS NOT NULL;--> statement-breakpoint
UPDATE "muster"."teams" t SET "origin" = '{"kind":"schedule","id":"' || s."id" || '"}'
	FROM "muster"."team_schedules" s WHERE s."last_team_id" = t."id";
