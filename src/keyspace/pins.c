#include "db.h"

Pin db_pin(const Db *db, Slice key) {
    const Pin *pin = dict_get(&db->pins, key);
    return pin ? *pin : (Pin){0};
}

void db_pin_add(Db *db, Slice key, Pin pin) {
    bool added;
    Pin *sum = dict_payload(&db->pins, dict_put(&db->pins, key, &added));
    if (added) {
        *sum = (Pin){0};
    }
    sum->sources += pin.sources;
    sum->destinations += pin.destinations;
    sum->withheld += pin.withheld;
    sum->claims += pin.claims;
}

void db_pin_subtract(Db *db, Slice key, Pin pin) {
    Handle handle = dict_find(&db->pins, key);
    Pin *sum = dict_payload(&db->pins, handle);
    sum->sources -= pin.sources;
    sum->destinations -= pin.destinations;
    sum->withheld -= pin.withheld;
    sum->claims -= pin.claims;
    if (!pin_is_held(*sum) && sum->claims == 0) {
        dict_remove(&db->pins, handle);
        dict_tidy_after(&db->pins, 1, NULL, NULL);
    }
}
