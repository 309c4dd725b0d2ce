// The first process dies of a fault.
// status: 139
#include "check.h"

int main(void)
{
    ok();
    *(volatile char *)free_addresses(PAGE) = 1;
    return 1;
}
