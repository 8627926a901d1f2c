/* Converts to one character set after another. glibc loads a library for each, and unloads it later
 * without calling the public dlclose. */
#include "tests/hosts/host.h"

#include <iconv.h>

enum { ROUNDS = 4, TEXT_SIZE = 1 << 16 };

static const char *const charsets[] = {"ISO-8859-2", "EUC-JP", "KOI8-R", "BIG5",
                                       "CP1251",     "EUC-KR", "GBK",    "UTF-16"};

__attribute__((noinline)) static void convert_to(const char *charset) {
    static char text[TEXT_SIZE], converted[4 * TEXT_SIZE];
    memset(text, 'a', sizeof text);
    iconv_t converter = iconv_open(charset, "UTF-8");
    MUST(converter != (iconv_t)-1);
    int64_t end_us = clock_us(CLOCK_THREAD_CPUTIME_ID) + 10 * MS;
    while (clock_us(CLOCK_THREAD_CPUTIME_ID) < end_us) {
        char *in = text, *out = converted;
        size_t in_left = sizeof text, out_left = sizeof converted;
        MUST(iconv(converter, &in, &in_left, &out, &out_left) == 0);
    }
    iconv_close(converter);
}

int main(void) {
    for (int turn = 0; turn < ROUNDS * COUNT(charsets); turn++)
        convert_to(charsets[turn % COUNT(charsets)]);
    return pass();
}
