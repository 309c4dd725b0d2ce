/* Built twice. Its static function has the name of one in the program. */
static volatile int sink;

static void handler(void)
{
    sink += STEP;
}

void exported(void)
{
    handler();
}
