#include "tools/reader/pprof_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { WIRE_NUMBER = 0, WIRE_FIXED_64 = 1, WIRE_BYTES = 2, WIRE_FIXED_32 = 5, WIRE_BITS = 3 };
enum { MAX_SIZE = 256 << 20, MAX_ENTRIES = 8 << 20, FIRST_CAPACITY = 64 << 10 };
enum { ID_FIELD = 1, TELLING_FIELDS = 3 };

bool pprof_next_field(struct cursor *message, struct pprof_field *field) {
    if (cursor_left(message) == 0) {
        return false;
    }
    uint64_t tag = cursor_number(message);
    *field = (struct pprof_field){.number = tag >> WIRE_BITS, .body = *message};
    switch (tag & ((1 << WIRE_BITS) - 1)) {
    case WIRE_NUMBER:
        field->value = cursor_number(message);
        field->body.end = message->next;
        break;
    case WIRE_BYTES:
        field->body = cursor_take(message, cursor_number(message));
        break;
    case WIRE_FIXED_64:
        field->body = cursor_take(message, sizeof(uint64_t));
        break;
    case WIRE_FIXED_32:
        field->body = cursor_take(message, sizeof(uint32_t));
        break;
    default:
        cursor_fail(message);
    }
    if (field->number == 0) {
        cursor_fail(message);
    }
    return !message->failed;
}

bool pprof_read_numbers(struct cursor message, uint64_t *numbers, size_t count) {
    memset(numbers, 0, count * sizeof(*numbers));
    for (struct pprof_field field; pprof_next_field(&message, &field);) {
        if (field.number < count) {
            numbers[field.number] = field.value;
        }
    }
    return !message.failed;
}

static bool is_number(uint64_t part) {
    return part > PPROF_STRING && part != PPROF_PERIOD_TYPE;
}

/* The format has no magic number. Text may pass for a few fields, but lacks the control characters
 * that tag the first fields of any message. */
static bool has_fields(const uint8_t *start, size_t size) {
    struct cursor rest = {start, start + size, false};
    struct pprof_field field;
    for (size_t count = 0; count < TELLING_FIELDS; count++) {
        if (!pprof_next_field(&rest, &field) || field.number > PPROF_PARTS ||
            (field.value != 0 && !is_number(field.number))) {
            return false;
        }
    }
    return memchr(start, ID_FIELD << WIRE_BITS, size) != NULL;
}

bool pprof_file_is_likely(const void *start, size_t size) {
    return (size >= 2 && memcmp(start, "\x1f\x8b", 2) == 0) || has_fields(start, size);
}

static const char *read_all(struct pprof_file *file, gzFile stream) {
    for (size_t capacity = FIRST_CAPACITY; capacity <= MAX_SIZE; capacity *= 2) {
        file->bytes = memory_resize(file->bytes, capacity + 1, 1);
        int size = gzread(stream, file->bytes + file->size, (unsigned)(capacity + 1 - file->size));
        int status;
        gzerror(stream, &status);
        if (size < 0 || status != Z_OK) {
            return status == Z_BUF_ERROR ? "it is cut off" : "it is damaged";
        }
        file->size += (size_t)size;
        if (file->size <= capacity) {
            return NULL;
        }
    }
    return "it holds more than 256 MiB";
}

static const char *add_part(struct pprof_file *file, const struct pprof_field *field) {
    size_t position = file->parts[field->number].count;
    if (position == MAX_ENTRIES) {
        return "it has more than 8 million samples, locations, functions or strings";
    }
    *ARRAY_APPEND(file->parts[field->number]) = (struct pprof_span){
        (uint32_t)(field->body.next - file->bytes), (uint32_t)cursor_left(&field->body)};
    if (field->number < PPROF_MAPPING || field->number > PPROF_FUNCTION) {
        return NULL;
    }
    uint64_t numbers[ID_FIELD + 1];
    if (!pprof_read_numbers(field->body, numbers, COUNT_OF(numbers))) {
        return "it is damaged";
    }
    return map_intern(&file->ids, field->number, numbers[ID_FIELD], position) == position
               ? NULL
               : "two of its entries have one id";
}

static const char *find_parts(struct pprof_file *file) {
    struct cursor rest = {file->bytes, file->bytes + file->size, false};
    const char *problem = NULL;
    for (struct pprof_field field; problem == NULL && pprof_next_field(&rest, &field);) {
        if (field.number < PPROF_PARTS && is_number(field.number)) {
            file->numbers[field.number] = field.value;
        } else if (field.number < PPROF_PARTS) {
            problem = add_part(file, &field);
        }
    }
    return rest.failed ? "it is cut off or damaged" : problem;
}

const char *pprof_file_load(struct pprof_file *file, int descriptor) {
    /* zlib passes on what is not gzipped as it is. */
    gzFile stream = lseek(descriptor, 0, SEEK_SET) == 0
                        ? gzdopen(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "r")
                        : NULL;
    if (stream == NULL) {
        return "too many files are open";
    }
    const char *problem = read_all(file, stream);
    gzclose(stream);
    if (problem == NULL && !has_fields(file->bytes, file->size)) {
        return "it holds something else. For gzipped text or a gzipped recording, use "
               "`zcat FILE | xagent report -`";
    }
    return problem != NULL ? problem : find_parts(file);
}

struct cursor pprof_file_part(const struct pprof_file *file, enum pprof_part part,
                              size_t position) {
    struct pprof_span span = file->parts[part].items[position];
    return (struct cursor){file->bytes + span.offset, file->bytes + span.offset + span.size, false};
}

void pprof_file_free(struct pprof_file *file) {
    for (size_t part = 0; part < PPROF_PARTS; part++) {
        free(file->parts[part].items);
    }
    map_free(&file->ids);
    free(file->bytes);
}
