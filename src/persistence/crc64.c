#include "venn/persistence/crc64.h"

#include <isa-l/crc64.h>

/* ISA-L inverts the register before and after, and this format does not. */
uint64_t crc64_extend(uint64_t crc, Slice bytes) {
    return ~crc64_jones_refl(~crc, (const unsigned char *)bytes.data, bytes.length);
}
