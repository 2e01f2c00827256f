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
/* Lets the readers go on if the changes may never come. */
void views_review_outdated(Engine *engine);
