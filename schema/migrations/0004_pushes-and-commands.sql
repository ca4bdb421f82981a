ALTER TABLE "muster"."agents" ADD COLUMN "merged_files" text;--> statement-breakpoint
ALTER TABLE "muster"."commands" ADD COLUMN "reminded" boolean DEFAULT false NOT NULL;--> statement-breakpoint
ALTER TABLE "muster"."teams" ADD COLUMN "publish_state" text;--> statement-breakpoint
ALTER TABLE "muster"."teams" ADD COLUMN "publish_retry_at" timestamp (3) with time zone;