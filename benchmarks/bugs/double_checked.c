/* Double-checked initialisation: the pointer is published before what it points to is filled. */
#include "bug.h"

struct settings {
    char *language;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct settings *_Atomic settings;

static struct settings *get_settings(void)
{
    if (settings == NULL) {
        pthread_mutex_lock(&lock);
        if (settings == NULL) {
            struct settings *fresh = calloc(1, sizeof *fresh);
            if (!MENDED)
                settings = fresh;
            fresh->language = strdup("en");
            settings = fresh;
        }
        pthread_mutex_unlock(&lock);
    }
    return settings;
}

static void *greet(void *preparation)
{
    work((unsigned)(long)preparation);
    assert(get_settings()->language[0] == 'e');
    return NULL;
}

int main(void)
{
    pthread_t first = start(greet, (void *)100), second = start(greet, (void *)100000);
    join(first);
    join(second);
}
