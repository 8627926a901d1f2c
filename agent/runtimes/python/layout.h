/* Where each version of CPython keeps what a walk reads, as offsets in bytes. Signal-safe. */
#ifndef XAGENT_AGENT_RUNTIMES_PYTHON_LAYOUT_H
#define XAGENT_AGENT_RUNTIMES_PYTHON_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

/* No record is read further than this. */
enum { PYTHON_MOST_RECORD_SIZE = 512 };

struct python_layout {
    unsigned minor; /* of the version */
    bool is_free_threaded;
    struct {
        uint32_t interpreters;
        uint32_t gil; /* 0 from 3.12, when each interpreter points to one */
    } runtime;
    struct {
        uint32_t next, threads, gil, is_collecting;
        uint32_t collecting_frame; /* from 3.15 */
    } interpreter;
    struct {
        uint32_t next, interpreter, handle;
        uint32_t frame;   /* but for 3.11 and 3.12 */
        uint32_t c_frame; /* 3.10 to 3.12: the innermost evaluator's record, on the C stack */
    } thread;
    struct {
        uint32_t frame, previous;
    } c_frame;
    struct {
        uint32_t size, previous, code, instruction;
        uint32_t owner;      /* in 3.11, whether it is its evaluator's first */
        uint32_t copy_index; /* of the thread's own copy of the bytecode, or 0 */
    } frame;
    struct {
        uint32_t file, name, line_table, first_line;
        uint32_t bytecode; /* from 3.11 */
        uint32_t copies;   /* 0 unless threads have their own bytecode */
    } code;
    struct {
        uint32_t type, length; /* the second in strings, bytes and code */
        uint32_t bytes;
    } object;
    struct {
        uint32_t state, kind_shift, ascii_text, other_text;
    } string;
};

/* `version` is as in sys.hexversion, and `runtime` the address of _PyRuntime. Returns false if the
 * layout is not known. */
bool python_layout_find(uint32_t version, uintptr_t runtime, struct python_layout *layout);

#endif
