ALTER TABLE "muster"."teams" ADD COLUMN "setup_env" text DEFAULT '{}' NOT NULL;--> statement-breakpoint
ALTER TABLE "muster"."teams" ADD COLUMN "public_values" text;