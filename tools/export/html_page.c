#include "tools/export/html_page.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "tools/base/base64.h"
#include "tools/base/message.h"

#define INCLUDE_FILE(name) ".incbin \"tools/web/" name "\"\n"
#define EMBED(symbol, files)                                                      \
    __asm__(".pushsection .rodata\n" #symbol ":\n" files ".byte 0\n.popsection"); \
    extern const char(symbol)[] __attribute__((visibility("hidden")))

EMBED(html_page_markup, INCLUDE_FILE("page.html"));
EMBED(html_page_style, INCLUDE_FILE("page.css"));
/* The modules become one, so each follows those that it imports. */
// clang-format off
EMBED(html_page_script,
      INCLUDE_FILE("dom.js")
      INCLUDE_FILE("format.js")
      INCLUDE_FILE("names.js")
      INCLUDE_FILE("data.js")
      INCLUDE_FILE("runs.js")
      INCLUDE_FILE("profile.js")
      INCLUDE_FILE("weights.js")
      INCLUDE_FILE("frames.js")
      INCLUDE_FILE("search.js")
      INCLUDE_FILE("state.js")
      INCLUDE_FILE("changes.js")
      INCLUDE_FILE("palette.js")
      INCLUDE_FILE("blocks.js")
      INCLUDE_FILE("tooltip.js")
      INCLUDE_FILE("flame_painter.js")
      INCLUDE_FILE("flame.js")
      INCLUDE_FILE("range.js")
      INCLUDE_FILE("timeline.js")
      INCLUDE_FILE("memory.js")
      INCLUDE_FILE("table.js")
      INCLUDE_FILE("source.js")
      INCLUDE_FILE("details.js")
      INCLUDE_FILE("heading.js")
      INCLUDE_FILE("toolbar.js")
      INCLUDE_FILE("main.js"));
// clang-format on

enum { BLOCK_SIZE = BASE64_GROUP_SIZE * 4096, COMPRESSION_LEVEL = 4 };

struct packer {
    FILE *out;
    z_stream zlib;
    uint8_t block[BLOCK_SIZE];
};

static void write_base64(FILE *out, const uint8_t *bytes, size_t size) {
    char *text = base64_encode(bytes, size);
    fputs(text, out);
    free(text);
}

/* Deflates all pending input. Returns false if zlib refuses. */
static bool pump(struct packer *packer, int flush) {
    int status;
    do {
        status = deflate(&packer->zlib, flush);
        if (packer->zlib.avail_out == 0 || status == Z_STREAM_END) {
            write_base64(packer->out, packer->block, BLOCK_SIZE - packer->zlib.avail_out);
            packer->zlib.next_out = packer->block;
            packer->zlib.avail_out = BLOCK_SIZE;
        }
    } while (status == Z_OK && (packer->zlib.avail_in > 0 || flush == Z_FINISH));
    return status == Z_OK || status == Z_STREAM_END;
}

static ssize_t pack(void *cookie, const char *bytes, size_t size) {
    struct packer *packer = cookie;
    packer->zlib.next_in = (const uint8_t *)bytes;
    packer->zlib.avail_in = (uInt)size;
    return size > 0 && pump(packer, Z_NO_FLUSH) ? (ssize_t)size : 0;
}

static bool write_packed(FILE *out, void (*write_data)(struct json *, const void *),
                         const void *context) {
    struct packer packer = {.out = out, .zlib.avail_out = BLOCK_SIZE};
    packer.zlib.next_out = packer.block;
    if (deflateInit(&packer.zlib, COMPRESSION_LEVEL) != Z_OK) {
        return false;
    }
    struct json json = {.out = fopencookie(&packer, "w", (cookie_io_functions_t){.write = pack})};
    bool is_whole = false;
    if (json.out != NULL) {
        json_begin_object(&json, NULL);
        write_data(&json, context);
        json_end_object(&json);
        is_whole = fclose(json.out) == 0 && pump(&packer, Z_FINISH);
    }
    deflateEnd(&packer.zlib);
    return is_whole;
}

static void write_script(FILE *out) {
    for (const char *line = html_page_script; *line != '\0';) {
        size_t size = strcspn(line, "\n");
        size += line[size] == '\n';
        if (strncmp(line, "import ", strlen("import ")) != 0) {
            fwrite(line, 1, size, out);
        }
        line += size;
    }
}

/* Writes the markup up to a placeholder, and returns what follows it. */
static const char *write_until(FILE *out, const char *markup, const char *placeholder) {
    const char *found = strstr(markup, placeholder);
    fwrite(markup, 1, (size_t)(found - markup), out);
    return found + strlen(placeholder);
}

bool html_page_write(FILE *out, void (*write_data)(struct json *json, const void *context),
                     const void *context) {
    const char *rest = write_until(out, html_page_markup, "/* style */");
    fputs(html_page_style, out);
    rest = write_until(out, rest, "/* data */");
    if (!write_packed(out, write_data, context)) {
        return message_error("cannot compress the page's data: %s", strerror(ENOMEM));
    }
    rest = write_until(out, rest, "/* script */");
    write_script(out);
    fputs(rest, out);
    return true;
}
