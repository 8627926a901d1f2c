// A C++ library for a C program to load. With OWN_OPERATORS, its blocks have a header, so that they
// survive only its own operator delete.
#include <cstdint>
#include <cstdlib>
#include <new>

static int own_calls;

#ifdef OWN_OPERATORS
enum { HEADER_SIZE = 16, EXPECTED_CALLS = 3 };

__attribute__((noinline)) void *operator new(size_t size) {
    own_calls++;
    char *start = static_cast<char *>(malloc(size + HEADER_SIZE));
    return start != nullptr ? start + HEADER_SIZE : throw std::bad_alloc();
}

__attribute__((noinline)) void operator delete(void *block) noexcept {
    free(static_cast<char *>(block) - HEADER_SIZE);
}
#else
enum { EXPECTED_CALLS = 0 };
#endif

static void *volatile block;
static volatile size_t too_large = SIZE_MAX / 4;

extern "C" __attribute__((noinline)) void KEEP() {
    block = operator new(100000);
}

// By a tail call, so the return address is not in this library.
extern "C" void release(void *given) {
    operator delete(given);
}

// Returns a block for `release`, or null if something is amiss.
extern "C" void *work() {
    KEEP();
    try {
        block = operator new(too_large);
    } catch (const std::bad_alloc &) {
        block = operator new(10);
        return own_calls == EXPECTED_CALLS ? block : nullptr;
    }
    return nullptr;
}
