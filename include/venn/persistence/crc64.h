#pragma once

#include "venn/base/slice.h"

/* The CRC-64 of RDB files (Jones's polynomial, reflected). `crc` starts as 0. */
uint64_t crc64_extend(uint64_t crc, Slice bytes);
