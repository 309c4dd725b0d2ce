// An exception that passes a destructor on its way.
static volatile int sink;

struct Guard {
    __attribute__((noipa)) ~Guard()
    {
        sink = 1;
    }
};

__attribute__((noipa)) void thrower(int n)
{
    if (n)
        throw n;
}

__attribute__((noipa)) void middle(int n)
{
    Guard guard;
    thrower(n);
}

__attribute__((noipa)) void caught()
{
    sink = 2;
}

int main()
{
    for (int i = 0; i < 4; i++) {
        try {
            middle(i);
        } catch (int) {
            caught();
        }
    }
}
