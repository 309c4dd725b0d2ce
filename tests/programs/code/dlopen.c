// Libraries come and go, often at the same address.
#include "check.h"

#include <dlfcn.h>

static void *load_symbol(const char *name, const char *symbol, void **library)
{
    CHECK((*library = dlopen(name, RTLD_LAZY)));
    return dlsym(*library, symbol);
}

int main(void)
{
    for (int i = 1; i <= 4; i++) {
        void *library;
        double (*root)(double) = load_symbol("libm.so.6", "cbrt", &library);
        CHECK((int)(root(i * i * i) + 0.5) == i && dlclose(library) == 0);
        int (*count_bits)(long) = load_symbol("libgcc_s.so.1", "__popcountdi2", &library);
        CHECK(count_bits((1 << i) - 1) == i && dlclose(library) == 0);
        say("%p %p", root, count_bits);
    }
    return ok();
}
