// An exception that passes through two frames.
namespace deep
{
__attribute__((noipa)) int fail(int code)
{
    throw code;
}
__attribute__((noipa)) int relay(int code)
{
    return fail(code) + 1;
}
} // namespace deep

int main()
{
    try {
        return deep::relay(1);
    } catch (int) {
        return 0;
    }
}
