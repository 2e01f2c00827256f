#pragma once

#include "venn/base/slice.h"

/* The CRC-64 of RDB files (Jones's polynomial, reflected). `crc` is 0, or that of what came before. */
uint64_t crc64_extend(uint64_t crc, Slice bytes);
