// Every form of new fails as it should: it asks the new-handler, then throws or gives null.
// A heap profile must still show the block of keep_block, which comes after.
#include "host.h"
#include <new>

static volatile size_t too_large = SIZE_MAX / 4 + 1;
static void *volatile block;
static int handler_calls;

static void give_up_at_third_call() {
    if (++handler_calls == 3)
        throw std::bad_alloc();
}

template <typename... Alignment> static void fail_each_form(Alignment... alignment) {
    int thrown = 0;
    for (int form = 0; form < 4; form++) {
        handler_calls = 0;
        try {
            block = form == 0   ? operator new(too_large, alignment...)
                    : form == 1 ? operator new[](too_large, alignment...)
                    : form == 2 ? operator new(too_large, alignment..., std::nothrow)
                                :
                                operator new[](too_large, alignment..., std::nothrow);
            CHECK(form >= 2 && block == nullptr, "form %d returned", form);
        } catch (const std::bad_alloc &) {
            thrown++;
        }
        CHECK(handler_calls == (std::get_new_handler() ? 3 : 0), "%d calls", handler_calls);
    }
    CHECK(thrown == 2, "%d forms threw", thrown);
}

extern "C" __attribute__((noinline)) void keep_block() {
    block = new char[1 << 20];
}

int main() {
    for (int round = 0; round < 100; round++) {
        std::set_new_handler(round % 2 == 0 ? nullptr : give_up_at_third_call);
        fail_each_form();
        fail_each_form(std::align_val_t(256));
    }
    keep_block();
    spin_marker(200 * MS);
    return pass();
}
