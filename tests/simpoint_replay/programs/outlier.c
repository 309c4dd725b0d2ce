/* Two long phases that never miss a cache, and a short one that always does. */
static volatile char table[1 << 26];

int main(void)
{
    for (unsigned i = 0; i < 200000; i++)
        table[0]++;
    for (unsigned i = 0; i < 200000; i++)
        table[1] ^= 1;
    for (unsigned i = 0; i < 40000; i++)
        (void)table[i * 1024];
    return 0;
}
