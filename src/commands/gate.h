/* Decides which commands must wait for running jobs, and holds their clients meanwhile. */
#pragma once

#include "venn/commands/call.h"

/* False, with the client parked, if the command could disturb a job now, or show a history that
 * Redis could not, or would have to reap a great many members first. */
bool gate_admits(const Call *call);
/* Whether a command that has passed the gate may also have its pins. */
bool gate_may_pin(const Call *call);

/* The client gets another try after a job has committed, or after those who are due one. */
void gate_park(const Call *call);
/* The same for a command that needs keys other than its own: no job starts before its next try. */
void gate_join(const Call *call);
/* The client gets another try shortly, in its turn. */
void gate_defer(const Call *call);
void gate_unpark(Engine *engine, Client *client);
/* A job has committed: every parked command is due another try, in order of arrival. */
void gate_reopen(Engine *engine);

/* From job.c. */
void job_forget_client(struct Job *job);
void jobs_withhold_overdue(Jobs *jobs, int64_t now);

/* During a pause: parks the client if its command is of those that wait. */
bool gate_holds_for_pause(const Call *call);
