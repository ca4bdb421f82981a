ALTER TABLE "muster"."agents" ADD COLUMN "driver" text DEFAULT 'native' NOT NULL;--> statement-breakpoint
UPDATE "muster"."agents" SET "driver" = 'workflow' WHERE "id" IN (SELECT "agent_id" FROM "muster"."workflows");--> statement-breakpoint
ALTER TABLE "muster"."agents" RENAME COLUMN "handover" TO "carry_over";--> statement-breakpoint
UPDATE "muster"."agents" SET "strikes" = replace("strikes", '"hasStirred":', '"mayCauseWakeUp":') WHERE "strikes" LIKE '%"hasStirred":%';--> statement-breakpoint
ALTER TABLE "muster"."approvals" RENAME COLUMN "petition" TO "content";--> statement-breakpoint
ALTER TABLE "muster"."agents" DROP COLUMN "quick_commits";--> statement-breakpoint
ALTER TABLE "muster"."teams" DROP COLUMN "version";--> statement-breakpoint
ALTER TABLE "muster"."teams" DROP COLUMN "may_lack_budget";
