// Allocates and frees through each of the twenty operators, in amounts that it prints.
#include "tests/programs/entry_points.h"

#include <new>

using std::nothrow;
constexpr std::align_val_t align{64};

#define CASES(name, new, delete)                                                       \
    CASE(name##_plain, 64, 1, new (size), delete (block))                              \
    CASE(name##_sized, 128, 1, new (size), delete (block, size))                       \
    CASE(name##_nothrow, 192, 1, new (size, nothrow), delete (block, nothrow))         \
    CASE(name##_aligned, 256, 1, new (size, align), delete (block, align))             \
    CASE(name##_aligned_sized, 320, 1, new (size, align), delete (block, size, align)) \
    CASE(name##_aligned_nothrow, 384, 1, new (size, align, nothrow),                   \
         delete (block, align, nothrow))                                               \
    static void name() {                                                               \
        name##_plain();                                                                \
        name##_sized();                                                                \
        name##_nothrow();                                                              \
        name##_aligned();                                                              \
        name##_aligned_sized();                                                        \
        name##_aligned_nothrow();                                                      \
    }

CASES(object, operator new, operator delete)
CASES(array, operator new[], operator delete[])

int main() {
    object();
    array();
}
