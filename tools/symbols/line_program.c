#include "tools/symbols/line_program.h"

#include <dwarf.h>
#include <stdlib.h>

enum { OLDEST_VERSION = 2, VERSION_WITH_OPERATIONS = 4, NEWEST_VERSION = 5, LAST_OPCODE = 255 };

/* After a failure it gives zeros. */
struct stream {
    const uint8_t *next;
    const uint8_t *end;
    bool failed;
};

struct machine {
    struct line_program *program;
    const struct range_index *code;
    uint8_t instruction_size;
    int8_t line_base;
    uint8_t line_range;
    uint8_t opcode_base;
    const uint8_t *operand_counts;
    struct line_row row;
    size_t first_row; /* of the current sequence */
};

static const struct line_row INITIAL_ROW = {.file = 1, .line = 1};

static struct stream take(struct stream *stream, uint64_t size) {
    if (size > (uint64_t)(stream->end - stream->next)) {
        *stream = (struct stream){stream->end, stream->end, true};
        return *stream;
    }
    stream->next += size;
    return (struct stream){stream->next - size, stream->next, stream->failed};
}

static uint64_t read_fixed(struct stream *stream, size_t size) {
    struct stream bytes = take(stream, size);
    uint64_t value = 0;
    while (bytes.end > bytes.next)
        value = value << 8 | *--bytes.end;
    return value;
}

static uint64_t read_leb128(struct stream *stream, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = read_fixed(stream, 1);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return is_signed && (byte & 0x40) ? value | ~UINT64_C(0x7f) << shift : value;
    }
    take(stream, UINT64_MAX);
    return 0;
}

/* Leaves `stream` around the instructions. The tables of files are left to libdw. */
static bool read_header(struct machine *machine, struct stream *stream) {
    uint64_t length = read_fixed(stream, sizeof(uint32_t));
    size_t offset_size = length == DWARF3_LENGTH_64_BIT ? sizeof(uint64_t) : sizeof(uint32_t);
    if (length == DWARF3_LENGTH_64_BIT)
        length = read_fixed(stream, offset_size);
    *stream = take(stream, length);
    uint64_t version = read_fixed(stream, sizeof(uint16_t));
    if (version == NEWEST_VERSION)
        take(stream, 2); /* the sizes of an address and a segment */
    struct stream header = take(stream, read_fixed(stream, offset_size));
    machine->instruction_size = (uint8_t)read_fixed(&header, 1);
    if (version >= VERSION_WITH_OPERATIONS)
        take(&header, 1); /* operations in an instruction, for VLIW machines */
    take(&header, 1);     /* whether rows start as statements */
    machine->line_base = (int8_t)read_fixed(&header, 1);
    machine->line_range = (uint8_t)read_fixed(&header, 1);
    machine->opcode_base = (uint8_t)read_fixed(&header, 1);
    machine->operand_counts = take(&header, machine->opcode_base - UINT64_C(1)).next;
    return !header.failed && version >= OLDEST_VERSION && version <= NEWEST_VERSION &&
           machine->line_range > 0;
}

static void end_sequence(struct machine *machine) {
    struct line_program *program = machine->program;
    size_t count = program->rows.count - machine->first_row;
    uint64_t start = count > 0 ? program->rows.items[machine->first_row].address : 0;
    if (count > 0 && range_index_find(machine->code, start) != NULL) {
        range_index_add(&program->by_address, start, machine->row.address,
                        program->sequences.count);
        *ARRAY_APPEND(program->sequences) = (struct line_sequence){machine->first_row, count};
        machine->first_row += count;
    }
    program->rows.count = machine->first_row;
    machine->row = INITIAL_ROW;
}

static void run_extended(struct machine *machine, struct stream operands) {
    uint64_t opcode = read_fixed(&operands, 1);
    if (opcode == DW_LNE_end_sequence)
        end_sequence(machine);
    else if (opcode == DW_LNE_set_address)
        machine->row.address = read_fixed(&operands, (size_t)(operands.end - operands.next));
}

static void advance(struct machine *machine, uint64_t instructions) {
    machine->row.address += instructions * machine->instruction_size;
}

static void run_instruction(struct machine *machine, struct stream *stream) {
    int opcode = (int)read_fixed(stream, 1);
    if (opcode >= machine->opcode_base) {
        int steps = opcode - machine->opcode_base;
        advance(machine, (uint64_t)(steps / machine->line_range));
        machine->row.line += (uint32_t)(machine->line_base + steps % machine->line_range);
        opcode = DW_LNS_copy;
    }
    switch (opcode) {
    case 0:
        run_extended(machine, take(stream, read_leb128(stream, false)));
        break;
    case DW_LNS_copy:
        *ARRAY_APPEND(machine->program->rows) = machine->row;
        break;
    case DW_LNS_advance_pc:
        advance(machine, read_leb128(stream, false));
        break;
    case DW_LNS_advance_line:
        machine->row.line += (uint32_t)read_leb128(stream, true);
        break;
    case DW_LNS_set_file:
        machine->row.file = (uint32_t)read_leb128(stream, false);
        break;
    case DW_LNS_const_add_pc:
        advance(machine, (uint64_t)((LAST_OPCODE - machine->opcode_base) / machine->line_range));
        break;
    case DW_LNS_fixed_advance_pc:
        machine->row.address += read_fixed(stream, sizeof(uint16_t));
        break;
    default:
        for (int i = 0; i < machine->operand_counts[opcode - 1]; i++)
            read_leb128(stream, false);
    }
}

bool line_program_read(struct line_program *program, const uint8_t *bytes, size_t size,
                       const struct range_index *code) {
    struct machine machine = {.program = program, .code = code, .row = INITIAL_ROW};
    struct stream stream = {.next = bytes, .end = bytes + size};
    if (!read_header(&machine, &stream))
        return false;
    while (stream.next < stream.end)
        run_instruction(&machine, &stream);
    range_index_finish(&program->by_address);
    return !stream.failed;
}

static const struct line_row *first_row_of(const struct line_program *program,
                                           const struct range *range) {
    return &program->rows.items[program->sequences.items[range->value].first_row];
}

const struct line_row *line_program_find(const struct line_program *program, uint64_t address,
                                         uint32_t function_line) {
    const struct range *best = range_index_find(&program->by_address, address);
    if (best == NULL)
        return NULL;
    /* The differences wrap, so a sequence that begins before the function is far from it. */
    for (const struct range *other = best;
         (other = range_index_next_alike(&program->by_address, other));) {
        if (first_row_of(program, other)->line - function_line <
            first_row_of(program, best)->line - function_line)
            best = other;
    }
    const struct line_row *rows = first_row_of(program, best);
    size_t low = 0;
    for (size_t high = program->sequences.items[best->value].row_count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if (rows[middle].address <= address)
            low = middle;
        else
            high = middle;
    }
    return &rows[low];
}

void line_program_free(struct line_program *program) {
    free(program->rows.items);
    free(program->sequences.items);
    range_index_free(&program->by_address);
}
