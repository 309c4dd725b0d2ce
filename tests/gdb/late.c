/* The library that threads.c loads. */
__thread long remembered = -1;

void remember(long value)
{
    remembered = value;
}
