#include <atomic>
#include <condition_variable>
#include <future>
#include <latch>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <sstream>
#include <thread>

#include "cases.h"

int value;

template <class First, class Second> static void together(First first, Second second)
{
    std::jthread one(first), other(second);
}

template <class Work> static void twice(Work work)
{
    together(work, work);
}

CASE(mutex_and_condition)
{
    std::mutex mutex;
    std::condition_variable changed;
    int arrived = 0;
    twice([&] {
        std::unique_lock lock(mutex);
        arrived++;
        changed.notify_all();
        changed.wait(lock, [&] { return arrived == 2; });
        value++;
    });
}

CASE(shared_mutex)
{
    std::shared_mutex mutex;
    together(
        [&] {
            std::shared_lock lock(mutex);
            USE(value);
        },
        [&] {
            std::unique_lock lock(mutex);
            value++;
        });
}

CASE(racy_shared_lock)
{
    std::shared_mutex mutex;
    twice([&] {
        std::shared_lock lock(mutex);
        value++;
    });
}

CASE(futures)
{
    std::promise<int> promise;
    auto future = promise.get_future();
    together([&] { value = future.get() + value; },
             [&] {
                 LATER();
                 value++;
                 promise.set_value(1);
             });
    value += std::async(std::launch::async, [] { return value++; }).get();
}

CASE(latch)
{
    std::latch done(1);
    together(
        [&] {
            done.wait();
            value++;
        },
        [&] {
            value++;
            done.count_down();
        });
}

CASE(once_and_static_local)
{
    std::once_flag flag;
    twice([&] {
        static std::string text(100, 'x');
        USE(text[50]);
        std::call_once(flag, [] { value++; });
        USE(value);
    });
}

CASE(shared_pointers)
{
    auto text = std::make_shared<std::string>(100, 'x');
    auto read = [text] {
        auto copy = text;
        USE((*copy)[50]);
    };
    text.reset();
    std::jthread one(read), other(std::move(read));
}

CASE(atomic_pointer)
{
    std::atomic<int *> pointer = nullptr;
    together([&] { pointer.store(new int(1), std::memory_order_release); },
             [&] {
                 while (!pointer.load(std::memory_order_acquire))
                     usleep(100);
                 USE(*pointer.load());
             });
}

CASE(racy_despite_streams_and_exceptions)
{
    twice([] {
        for (int i = 0; i < 3; i++) {
            try {
                throw(std::ostringstream() << i).str();
            } catch (const std::string &text) {
                if (text == "1")
                    value++;
            }
        }
    });
}

CASE(racy_string)
{
    std::string text(100, 'x');
    together([&] { text.replace(8, 8, "12345678"); }, [&] { USE(text[12]); });
}
