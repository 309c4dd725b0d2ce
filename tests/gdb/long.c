/* Says that it has begun, and then counts for a billion instructions. */
#include <unistd.h>

volatile unsigned long counter;

int main(void)
{
    if (write(1, "begun\n", 6) != 6)
        return 1;
    while (counter < 200000000)
        counter++; /* line: count */
    return 0;
}
