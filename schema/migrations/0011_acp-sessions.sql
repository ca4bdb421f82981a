CREATE TABLE "muster"."acp_session_pieces" (
	"agent_id" bigint NOT NULL,
	"path" text NOT NULL,
	"position" integer NOT NULL,
	"base64" text NOT NULL,
	CONSTRAINT "acp_session_pieces_agent_id_path_position_pk" PRIMARY KEY("agent_id","path","position")
);
--> statement-breakpoint
CREATE TABLE "muster"."acp_sessions" (
	"agent_id" bigint PRIMARY KEY NOT NULL,
	"saved" text,
	"context_start" integer NOT NULL,
	"is_prompted" boolean NOT NULL,
	"unconfirmed" text NOT NULL,
	"deferred" text NOT NULL,
	"awaited" text,
	"answers" integer NOT NULL,
	"crashes" integer NOT NULL,
	"nudges" integer NOT NULL,
	"reported_usd" double precision NOT NULL
);
--> statement-breakpoint
ALTER TABLE "muster"."acp_session_pieces" ADD CONSTRAINT "acp_session_pieces_agent_id_agents_id_fk" FOREIGN KEY ("agent_id") REFERENCES "muster"."agents"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "muster"."acp_sessions" ADD CONSTRAINT "acp_sessions_agent_id_agents_id_fk" FOREIGN KEY ("agent_id") REFERENCES "muster"."agents"("id") ON DELETE cascade ON UPDATE no action;