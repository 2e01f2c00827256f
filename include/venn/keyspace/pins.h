/* Pins: the key names, present or not, that running jobs depend on. The keyspace never reaps a
 * pinned key. Keeping commands away from one is the dispatcher's duty. */
#pragma once

#include "venn/keyspace/keyspace.h"

typedef struct {
    uint32_t sources;      /* jobs that read the key */
    uint32_t destinations; /* jobs that will write it */
    uint32_t withheld;     /* jobs that are changing it in place, so nobody may read it */
    uint32_t claims;       /* parked clients that have first call on it */
} Pin;

/* All zeros when the name has none. */
Pin db_pin(const Db *db, Slice key);
void db_pin_add(Db *db, Slice key, Pin pin);
void db_pin_subtract(Db *db, Slice key, Pin pin);

static inline bool pin_is_held(Pin pin) {
    return pin.sources > 0 || pin.destinations > 0;
}
