ALTER TABLE "muster"."triggers" ADD COLUMN "created_by" text;--> statement-breakpoint
ALTER TABLE "muster"."team_schedules" ADD COLUMN "created_by" text;--> statement-breakpoint
ALTER TABLE "muster"."teams" ADD COLUMN "created_by" text;--> statement-breakpoint
ALTER TABLE "muster"."teams" ADD COLUMN "limits" text;--> statement-breakpoint
ALTER TABLE "muster"."tokens" ADD COLUMN "person" text;--> statement-breakpoint
ALTER TABLE "muster"."tokens" ADD COLUMN "repos" text;--> statement-breakpoint
ALTER TABLE "muster"."tokens" ADD COLUMN "limits" text;