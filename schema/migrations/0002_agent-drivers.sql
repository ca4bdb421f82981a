ALTER TABLE "muster"."agents" ADD COLUMN "driver" text DEFAULT 'native' NOT NULL;--> statement-breakpoint
UPDATE "muster"."agents" SET "driver" = 'workflow' WHERE "id" IN (SELECT "agent_id" FROM "muster"."workflows");--> statement-breakpoint
ALTER TABLE "muster"."agents" DROP COLUMN "quick_commits";--> statement-breakpoint
ALTER TABLE "muster"."teams" DROP COLUMN "version";--> statement-breakpoint
ALTER TABLE "muster"."teams" DROP COLUMN "may_lack_budget";
