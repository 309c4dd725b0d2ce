/* Of the millions of accesses in a batch, few touch a page for the first time. */
#include "models/base.h"

enum { PAGE_ORDER = 12 };

/*
 * Lists the rows that may, and returns their number. `recent` has 65,536 pages that are known, each
 * under its low bits, and is brought up to date.
 */
EXPORT size_t pages_sift(uint64_t *recent, const uint64_t *address, const uint32_t *size,
                         size_t count, uint32_t *rows)
{
    size_t found = 0;
    for (size_t row = 0; row < count; row++) {
        uint64_t first = address[row] >> PAGE_ORDER;
        uint64_t last = (address[row] + size[row] - 1) >> PAGE_ORDER;
        bool is_known = recent[(uint16_t)first] == first && recent[(uint16_t)last] == last;
        if ((is_known && last - first <= 1) || !size[row])
            continue;
        recent[(uint16_t)first] = first;
        recent[(uint16_t)last] = last;
        rows[found++] = row;
    }
    return found;
}
