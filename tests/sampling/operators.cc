// Like owners.c, for the forms of operator new.
#include <new>
#include <vector>

#define READER(name)                                                                               \
    extern "C" __attribute__((noipa)) void in_##name(const volatile void *bytes)                   \
    {                                                                                              \
        for (int i = 0; i < 2000; i++)                                                             \
            (void)static_cast<const volatile char *>(bytes)[40];                                   \
    }

// clang-format off
READER(single) READER(array) READER(nothrow) READER(aligned) READER(both) READER(vector)
    // clang-format on

    struct Plain {
    char bytes[64];
};
struct alignas(256) Aligned : Plain {};

int main()
{
    in_single(new Plain());                   /* single */
    in_array(new Plain[3]());                 /* array */
    in_nothrow(new (std::nothrow) Plain());   /* nothrow */
    in_aligned(new Aligned());                /* aligned */
    in_both(new (std::nothrow) Aligned[2]()); /* both */
    std::vector<char> grown;
    grown.resize(100); /* vector */
    in_vector(grown.data());
}
