/* ThreadSanitizer cannot see the count of an exception's owners, which libstdc++ keeps. */
#include <exception>
#include <string>

#include "cases.h"

static std::exception_ptr copies[2];

THREAD(read_and_drop)
{
    try {
        std::rethrow_exception(std::move(copies[id]));
    } catch (const std::string &text) {
        USE(text[0]);
    }
}

CASE(shared_exception)
{
    copies[0] = copies[1] = std::make_exception_ptr(std::string(50, 'x'));
    both(read_and_drop, read_and_drop);
}
