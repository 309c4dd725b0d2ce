// Calls a method of an object that has been deleted.
#include <memory>

struct Shape {
    virtual ~Shape() = default;
    virtual int area()
    {
        return 1;
    }
};

namespace scene
{
Shape *volatile selected;
}

int main()
{
    auto shape = std::make_unique<Shape>();
    scene::selected = shape.get();
    shape.reset(); /* line: reset */
    return scene::selected->area();
}
