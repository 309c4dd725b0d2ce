// Overloads, a template, an exception, and two objects that are never deleted.
namespace geometry
{

struct alignas(64) Square {
    long side;
    [[gnu::noipa]] long scaled(long factor) const
    {
        return side * factor;
    }
    [[gnu::noipa]] long scaled(long factor, long divisor) const
    {
        return side * factor / divisor;
    }
};

template <typename T> [[gnu::noipa]] T twice(T value)
{
    return value + value;
}

[[gnu::noipa]] int checked(int value)
{
    if (value < 0)
        throw value;
    return value;
}

} // namespace geometry

void *volatile kept;

int main()
{
    auto *square = new geometry::Square{6};
    kept = square;
    kept = new int[25];
    kept = new char[9000];
    delete[] static_cast<char *>(kept);
    long sum = square->scaled(2) + square->scaled(5, 3) + geometry::twice(4) + geometry::twice(5L);
    for (int i = -1; i <= 1; i++) {
        try {
            sum += geometry::checked(i);
        } catch (int) {
        }
    }
    return sum != 41;
}
