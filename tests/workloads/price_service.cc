// A program of docs/recipes.md. Its workers are slow because refresh_cache sleeps while it holds
// their mutex. With the argument "deadlock", two threads take two mutexes in opposite orders.
#include <pthread.h>

#include <atomic>
#include <chrono>
#include <cstring>
#include <mutex>
#include <thread>

using std::chrono::milliseconds;

namespace shop {
std::mutex cache_mutex;
std::mutex stock_mutex;
std::mutex orders_mutex;
long price;
} // namespace shop

static std::atomic<bool> is_done;

static long look_up_price() {
    std::lock_guard<std::mutex> guard(shop::cache_mutex);
    return shop::price;
}

static void refresh_cache() {
    std::lock_guard<std::mutex> guard(shop::cache_mutex);
    std::this_thread::sleep_for(milliseconds(20));
    shop::price++;
}

static void serve() {
    while (!is_done) {
        look_up_price();
        std::this_thread::sleep_for(milliseconds(1));
    }
}

static void sell() {
    pthread_setname_np(pthread_self(), "seller");
    std::lock_guard<std::mutex> stock(shop::stock_mutex);
    std::this_thread::sleep_for(milliseconds(200));
    std::lock_guard<std::mutex> orders(shop::orders_mutex);
}

static void cancel() {
    pthread_setname_np(pthread_self(), "canceller");
    std::lock_guard<std::mutex> orders(shop::orders_mutex);
    std::this_thread::sleep_for(milliseconds(200));
    std::lock_guard<std::mutex> stock(shop::stock_mutex);
}

int main(int argc, char **argv) {
    bool deadlocks = argc > 1 && std::strcmp(argv[1], "deadlock") == 0;
    std::thread first(deadlocks ? sell : serve);
    std::thread second(deadlocks ? cancel : serve);
    for (int round = 0; round < 25 && !deadlocks; round++) {
        refresh_cache();
        std::this_thread::sleep_for(milliseconds(20));
    }
    is_done = true;
    first.join();
    second.join();
}
