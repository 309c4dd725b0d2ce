// The many forms of a C++ name.
#include <cstdio>

#define KEEP __attribute__((noinline, used))

namespace shapes
{
struct Box {
    int side;
    int area() const
    {
        return std::printf("%d", side) * side;
    }
    KEEP void grow(int by)
    {
        side += by;
    }
    KEEP void grow(double by)
    {
        side *= by;
    }
    KEEP bool operator<(const Box &other) const
    {
        return side < other.side;
    }
    KEEP int operator()(int (*callback)(int))
    {
        return callback(side);
    }
};

template <typename T> KEEP T twice(T value)
{
    return value + value;
}

[[gnu::abi_tag("v2")]] KEEP int tagged()
{
    return std::puts("tagged");
}
} // namespace shapes

namespace
{
KEEP int hidden(int value)
{
    return shapes::Box{value}.area() + 1;
}
} // namespace

int main(int argc, char **)
{
    auto local = [argc](int value) KEEP { return shapes::Box{value + argc}.area() + 2; };
    return shapes::twice(argc) + shapes::twice(1.5 * argc) + hidden(argc) + local(argc);
}
