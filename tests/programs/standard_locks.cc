// One holder and one waiter for each of C++'s mutexes. Prints the nanoseconds of each wait.
#include <chrono>
#include <cstdio>
#include <future>
#include <mutex>
#include <shared_mutex>
#include <thread>

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

#define FORM(name, Mutex, Guard, ...)                                                 \
    static Mutex name##_lock;                                                         \
    extern "C" __attribute__((noipa)) void hold_##name(std::promise<void> *is_held) { \
        {                                                                             \
            std::lock_guard<Mutex> guard(name##_lock);                                \
            is_held->set_value();                                                     \
            std::this_thread::sleep_for(30ms);                                        \
        }                                                                             \
        std::this_thread::sleep_for(10ms);                                            \
    }                                                                                 \
    extern "C" __attribute__((noipa)) void wait_##name() {                            \
        std::promise<void> is_held;                                                   \
        std::thread holder(hold_##name, &is_held);                                    \
        is_held.get_future().wait();                                                  \
        auto start = Clock::now();                                                    \
        Guard<Mutex> guard(name##_lock, ##__VA_ARGS__);                               \
        std::printf(#name " %ld\n", static_cast<long>((Clock::now() - start) / 1ns)); \
        holder.join();                                                                \
    }

FORM(mutex, std::mutex, std::unique_lock)
FORM(timed, std::timed_mutex, std::unique_lock, 9s)
FORM(shared, std::shared_mutex, std::shared_lock)

int main() {
    wait_mutex();
    wait_timed();
    wait_shared();
}
