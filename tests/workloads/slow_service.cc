// A service whose requests are slow although it hardly uses the CPU: refresh_cache sleeps while it
// holds the mutex that every request needs. A pool of four threads never gets any work.
// It prints how often and how long refresh_cache slept, and how long the requests waited.
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <thread>
#include <vector>

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr int REFRESHES = 25;
constexpr int HANDLERS = 3;
constexpr int POOL_THREADS = 4;

static std::mutex cache_mutex;
static std::mutex queue_mutex;
static std::condition_variable queue_changed;
static std::atomic<bool> is_stopping;
static std::atomic<long> refresh_ns;
static std::atomic<long> lookup_ns;

static long ns_since(Clock::time_point start) {
    return std::chrono::nanoseconds(Clock::now() - start).count();
}

__attribute__((noinline)) static void refresh_cache() {
    std::lock_guard<std::mutex> guard(cache_mutex);
    auto start = Clock::now();
    std::this_thread::sleep_for(50ms); // stands for a query to a slow database
    refresh_ns += ns_since(start);
}

__attribute__((noinline)) static void look_up() {
    auto start = Clock::now();
    std::lock_guard<std::mutex> guard(cache_mutex);
    lookup_ns += ns_since(start);
}

__attribute__((noinline)) static void render() {
    for (auto start = Clock::now(); Clock::now() - start < 300us;) {
        for (volatile int step = 0; step < 10000; step = step + 1) {
        }
    }
}

static void handle_requests() {
    while (!is_stopping) {
        look_up();
        render();
    }
}

static void await_job() {
    std::unique_lock<std::mutex> guard(queue_mutex);
    queue_changed.wait(guard, [] { return is_stopping.load(); });
}

int main() {
    std::vector<std::thread> threads;
    threads.reserve(HANDLERS + POOL_THREADS);
    for (int index = 0; index < HANDLERS + POOL_THREADS; index++) {
        threads.emplace_back(index < HANDLERS ? handle_requests : await_job);
    }
    for (int round = 0; round < REFRESHES; round++) {
        refresh_cache();
        std::this_thread::sleep_for(10ms);
    }
    {
        std::lock_guard<std::mutex> guard(queue_mutex);
        is_stopping = true;
    }
    queue_changed.notify_all();
    for (std::thread &thread : threads) {
        thread.join();
    }
    std::printf("%d refreshes slept %ld ns; lookups took %ld ns\n", REFRESHES, refresh_ns.load(),
                lookup_ns.load());
}
