/* A view's changes usually reach a replica together with the write that caused them. When they are
 * to follow later, the primary says with that write that the view is *outdated*, and says again
 * when it no longer is. Meanwhile its readers on a replica wait, as those on the primary do. */
#pragma once

#include "venn/engine/call.h"

/* On a primary, once what has changed the view so far is recorded. */
void view_tell_replicas(Engine *engine, View *view);
/* The handler of the hidden command in which that arrives. */
void view_hear_primary(Call *call);

/* On a replica: the first outdated view among that of this key and all that it reads, or NULL. It
 * passes over those that have had the current visit. */
View *views_find_outdated(Views *views, const Db *db, Slice key);
/* The same among all views of the database. */
View *views_first_outdated(const Views *views, const Db *db);
/* Parks the command, or has its script ended and run again. False if it has waited long enough, or
 * cannot wait. */
bool call_await_outdated(const Call *call, View *view);
/* At each tick: ends the marks whose changes may never come, and has all readers try again. */
void views_review_outdated(Engine *engine);
