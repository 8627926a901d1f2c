/* A JIT for x86-64 whose code only its table can unwind. It puts two functions with different
 * frames at one address, and runs the second once more after taking its table back. `run_jit` is
 * told how to register: "section", "fde", "info", "table" or "dlsym". */
#include <dlfcn.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

void __register_frame(void *table);
void __register_frame_info(void *table, void *object);
void __register_frame_table(void *list);
void __deregister_frame(void *table);
void *__deregister_frame_info(void *table);
void *_Unwind_Find_FDE(void *pc, void *bases);
int run_jit(const char *way);

enum { CIE_SIZE = 24, FDE_SIZE = 32, CODE_SIZE = 16, FUNCTIONS = 2 };

static struct memory {
    uint8_t code[FUNCTIONS][CODE_SIZE];
    uint8_t cie[CIE_SIZE];
    uint8_t fdes[FUNCTIONS][FDE_SIZE];
    uint32_t end;
} * memory;

static volatile unsigned long sink;

static void burn(void) {
    for (clock_t end = clock() + CLOCKS_PER_SEC / 25; clock() < end;)
        for (int i = 0; i < 100000; i++)
            sink = i;
}

static void generate(size_t index, uint8_t frame) {
    /* push rbp; mov ebp, frame; sub rsp, rbp; call rdi; add rsp, rbp; pop rbp; ret */
    const uint8_t code[CODE_SIZE] = {0x55, 0xbd, frame, 0,    0,    0,    0x48, 0x29,
                                     0xec, 0xff, 0xd7,  0x48, 0x01, 0xec, 0x5d, 0xc3};
    const uint8_t cie[CIE_SIZE] = {CIE_SIZE - 4, 0,  0, 0,    0,    0, 0, 0,    1, 'z', 'R', 0, 1,
                                   0x78,         16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1};
    const uint8_t rows[] = {0,          0x41, 0x0e, 16, 0x86, 2,    0x48, 0x0e,
                            frame + 16, 0x45, 0x0e, 16, 0x41, 0x0e, 8};
    uint8_t *fde = memory->fdes[index];
    int32_t fields[] = {FDE_SIZE - 4, (int32_t)(fde + 4 - memory->cie),
                        (int32_t)(memory->code[index] - (fde + 8)), CODE_SIZE};
    memcpy(memory->code[index], code, sizeof code);
    memcpy(memory->cie, cie, sizeof cie);
    memcpy(fde, fields, sizeof fields);
    memcpy(fde + sizeof fields, rows, sizeof rows);
}

#define CALLER(name)                                       \
    static __attribute__((noinline)) void name(void) {     \
        ((void (*)(void (*)(void)))memory->code[1])(burn); \
        sink = __LINE__;                                   \
    }
CALLER(call_first)
CALLER(call_second)
CALLER(call_forgotten)

static int unwinder_knows_code(void) {
    void *bases[3];
    return _Unwind_Find_FDE(memory->code[1] + 1, bases) != NULL;
}

/* Returns whether the host's own unwinder has been told both times. */
static int run_registered(const char *way, uint8_t frame, void (*call)(void)) {
    static void *object[16];
    void *list[] = {memory->cie, NULL};
    void *table = strcmp(way, "fde") == 0 ? memory->fdes[1] : memory->cie;
    generate(0, 0);
    generate(1, frame);
    if (strcmp(way, "info") == 0)
        __register_frame_info(table, object);
    else if (strcmp(way, "table") == 0)
        __register_frame_table(table = list);
    else if (strcmp(way, "dlsym") == 0)
        ((void (*)(void *))dlsym(RTLD_DEFAULT, "__register_frame"))(table);
    else
        __register_frame(table);
    call();
    /* libgcc cannot take a list back once it has searched it. */
    int was_known = table == list || unwinder_knows_code();
    if (strcmp(way, "info") == 0)
        was_known &= __deregister_frame_info(table) == object;
    else
        __deregister_frame(table);
    return was_known && !unwinder_knows_code();
}

int run_jit(const char *way) {
    memory = mmap(NULL, sizeof *memory, PROT_READ | PROT_WRITE | PROT_EXEC,
                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!run_registered(way, 32, call_first) || !run_registered(way, 96, call_second))
        return 1;
    call_forgotten();
    return 0;
}
