/* Places as the scores of a sorted set: 26 bits of latitude and of longitude, interleaved. The
 * arithmetic is done in the order that gives Redis's digits. */
#pragma once

#include "venn/values/zset.h"

typedef struct {
    double longitude;
    double latitude;
} GeoPoint;

bool geo_is_valid(GeoPoint point);
double geo_encode(GeoPoint point);
/* The middle of the score's cell. Any score gives some point. */
GeoPoint geo_decode(double score);
/* In metres, on a sphere. */
double geo_distance(GeoPoint a, GeoPoint b);

enum { GEOHASH_LENGTH = 11 };

/* The standard geohash, whose latitudes reach the poles. */
void geo_spell(GeoPoint point, char out[GEOHASH_LENGTH]);

/* A circle or a box. Its sizes are in units of `unit` metres. */
typedef struct {
    GeoPoint centre;
    double unit;
    bool is_box;
    double radius;
    double width;
    double height;
} GeoArea;

/* Gives the point's distance from the centre, in metres, if it is inside. */
bool geo_area_holds(const GeoArea *area, GeoPoint point, double *distance);

enum { GEO_CELLS_MAX = 9 };

/* The spans of a sorted set that cover the area, in the order in which Redis searches them.
 * Returns how many. */
size_t geo_cover(const GeoArea *area, const Zset *zset, RankSpan spans[GEO_CELLS_MAX]);
