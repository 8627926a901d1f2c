#include "tools/symbols/names.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/map.h"
#include "tools/symbols/foreign_names.h"

/* The demangler's use of the stack grows with the symbol, and back references let its output grow
 * exponentially. */
enum { MAX_MANGLED_SIZE = 16 * 1024, MAX_NAME_SIZE = 60 * 1024 };

static const char *const COPY_SUFFIXES[] = {"part",   "isra", "constprop",   "lto_priv", "llvm",
                                            "__uniq", "cold", "specialized", "clone",    "__part"};
static const char *const UNNUMBERED_SUFFIXES[] = {"cold", "eh", "localalias", "argelim", "argprom"};
/* glibc gives its functions a second name with this prefix, for calls from inside. */
static const char INTERNAL_PREFIX[] = "__GI_";

struct text {
    size_t size;
    jmp_buf overflow;
    char bytes[MAX_NAME_SIZE + 1];
};

bool name_is_mangled(const char *symbol) {
    return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

uint64_t name_hash(const char *name, size_t length) {
    uint64_t hash = length;
    for (size_t i = 0; i < length; i += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, name + i, length - i < sizeof word ? length - i : sizeof word);
        hash = map_hash(hash, word);
    }
    return hash;
}

/* The length without a last `.WORD`, if it is one of these; else 0. */
static size_t without_word(const char *symbol, size_t length, const char *const *words,
                           size_t count) {
    for (size_t i = 0; i < count; i++) {
        size_t size = strlen(words[i]);
        if (length > size + 1 && symbol[length - size - 1] == '.' &&
            memcmp(symbol + length - size, words[i], size) == 0)
            return length - size - 1;
    }
    return 0;
}

static size_t without_suffix(const char *symbol, size_t length) {
    size_t digits = length;
    while (digits > 0 && isdigit((unsigned char)symbol[digits - 1]))
        digits--;
    if (digits == length)
        return without_word(symbol, length, UNNUMBERED_SUFFIXES, COUNT_OF(UNNUMBERED_SUFFIXES));
    if (digits == 0 || symbol[digits - 1] != '.')
        return 0;
    return without_word(symbol, digits - 1, COPY_SUFFIXES, COUNT_OF(COPY_SUFFIXES));
}

size_t name_plain_length(const char *symbol) {
    size_t length = symbol[0] != '\0' ? 1 + strcspn(symbol + 1, "@") : 0;
    for (size_t shorter; (shorter = without_suffix(symbol, length)) > 0;)
        length = shorter;
    return length;
}

const char *name_part_suffix(const char *symbol) {
    static const char *const MARKS[] = {".cold", ".__part.", ".eh"};
    const char *suffixes = symbol + name_plain_length(symbol);
    const char *mark = NULL;
    for (size_t i = 0; i < COUNT_OF(MARKS) && mark == NULL; i++)
        mark = strstr(suffixes, MARKS[i]);
    return mark;
}

size_t name_length_without_arguments(const char *name) {
    static const char OPERATOR[] = "operator";
    size_t length = strlen(name);
    size_t position = length;
    long depth = 0;
    if (length == 0 || name[length - 1] != '>')
        return length;
    do {
        position--;
        depth += (name[position] == '>') - (name[position] == '<');
    } while (position > 0 && depth > 0);
    /* What looks like arguments in operator<=> is the operator. */
    if (position == 0 || (position == strlen(OPERATOR) && strncmp(name, OPERATOR, position) == 0))
        return length;
    return position - (name[position - 1] == ' ');
}

/* Leaves the demangler by longjmp, which is safe as its callback interface allocates nothing. */
static void append(const char *bytes, size_t size, void *target) {
    struct text *text = target;
    if (size > MAX_NAME_SIZE - text->size)
        longjmp(text->overflow, 1);
    memcpy(text->bytes + text->size, bytes, size);
    text->size += size;
    text->bytes[text->size] = '\0';
}

static void append_string(struct text *text, const char *string) {
    append(string, strlen(string), text);
}

static void append_numbered(struct text *text, const char *kind, long index) {
    char name[sizeof "{unnamed type#-9223372036854775808}"];
    snprintf(name, sizeof name, "{%s#%ld}", kind, index + 1);
    append_string(text, name);
}

static void append_leaf(struct text *text, struct demangle_component *part) {
    size_t start = text->size;
    if (!cplus_demangle_print_callback(DMGL_ANSI, part, append, text)) {
        /* A conversion to a template parameter cannot be printed apart from its template. */
        text->size = start;
        append_string(text, "operator T");
    } else if (part->type == DEMANGLE_COMPONENT_SUB_STD) {
        text->size = start + name_length_without_arguments(text->bytes + start);
    }
}

/* Works on the parsed name: in its text, `<` and `(` may as well be operators as brackets. */
static void append_short(struct text *text, struct demangle_component *part) {
    switch (part->type) {
    case DEMANGLE_COMPONENT_QUAL_NAME:
    case DEMANGLE_COMPONENT_LOCAL_NAME:
        append_short(text, part->u.s_binary.left);
        append_string(text, "::");
        append_short(text, part->u.s_binary.right);
        break;
    case DEMANGLE_COMPONENT_THUNK:
    case DEMANGLE_COMPONENT_VIRTUAL_THUNK:
    case DEMANGLE_COMPONENT_COVARIANT_THUNK:
        append_string(text, "thunk to ");
        /* fall through */
    case DEMANGLE_COMPONENT_TEMPLATE:
    case DEMANGLE_COMPONENT_TYPED_NAME:
    case DEMANGLE_COMPONENT_TAGGED_NAME:
    case DEMANGLE_COMPONENT_CONST_THIS:
    case DEMANGLE_COMPONENT_VOLATILE_THIS:
    case DEMANGLE_COMPONENT_RESTRICT_THIS:
    case DEMANGLE_COMPONENT_REFERENCE_THIS:
    case DEMANGLE_COMPONENT_RVALUE_REFERENCE_THIS:
        append_short(text, part->u.s_binary.left);
        break;
    case DEMANGLE_COMPONENT_DEFAULT_ARG:
        append_short(text, part->u.s_unary_num.sub);
        break;
    case DEMANGLE_COMPONENT_LAMBDA:
        append_numbered(text, "lambda", part->u.s_unary_num.num);
        break;
    case DEMANGLE_COMPONENT_UNNAMED_TYPE:
        append_numbered(text, "unnamed type", part->u.s_number.number);
        break;
    default:
        append_leaf(text, part);
    }
}

static bool print_rust(struct text *text, void *symbol) {
    return rust_demangle_callback(symbol, DMGL_NO_OPTS, append, text);
}

static bool print_whole_cxx(struct text *text, void *symbol) {
    return cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT,
                                      append, text);
}

static bool print_short_cxx(struct text *text, void *tree) {
    append_short(text, tree);
    return true;
}

/* The caller frees the result. NULL if printing fails or does not fit. */
static char *print_with(bool (*print)(struct text *text, void *subject), void *subject) {
    struct text text;
    text.size = 0;
    if (setjmp(text.overflow) != 0)
        return NULL;
    if (!print(&text, subject) || text.size == 0)
        return NULL;
    return memory_format("%.*s", (int)text.size, text.bytes);
}

/* Drops generic arguments, but keeps the brackets of `<Type as Trait>::method`. */
static char *shorten_rust(const char *name) {
    char *result = memory_copy_string(name);
    size_t size = 0;
    size_t depth = 0;
    for (const char *next = name; *next != '\0'; next++) {
        if (depth > 0) {
            depth += *next == '<';
            depth -= *next == '>' && next[-1] != '-';
        } else if (*next == '<' && next > name &&
                   (isalnum((unsigned char)next[-1]) || next[-1] == '_')) {
            depth = 1;
        } else if (strncmp(next, "::<", 3) == 0 && strncmp(next, "::<impl ", 8) != 0) {
            depth = 1;
            next += 2;
        } else {
            result[size++] = *next;
        }
    }
    result[size] = '\0';
    return result;
}

static bool name_rust(struct symbol_context *context, char *symbol, struct symbol_frame *frame) {
    char *whole = print_with(print_rust, symbol);
    if (whole == NULL)
        return false;
    frame->name = context_keep(context, shorten_rust(whole));
    frame->full_name = context_keep(context, whole);
    return true;
}

/* Since version 18, clang may declare a template parameter before its argument: `Tn TYPE`, or
 * `TpTn TYPE` for a pack. libiberty cannot read that, so the markers are overwritten with `int`s:
 * more arguments, which a short name drops. The tree points into the symbol, which is then put
 * back, so an identifier that holds these letters is unharmed. */
static struct demangle_component *parse_past_declarations(char *symbol, void **memory) {
    char *original = memory_copy_string(symbol);
    for (char *marker = symbol; (marker = strstr(marker, "Tn")) != NULL; marker++) {
        if (marker[-1] == 'D') /* DT is decltype */
            continue;
        char *start = strncmp(marker - 2, "Tp", 2) == 0 ? marker - 2 : marker;
        memset(start, 'i', (size_t)(marker + 2 - start));
    }
    struct demangle_component *tree = cplus_demangle_v3_components(symbol, DMGL_ANSI, memory);
    memcpy(symbol, original, strlen(original) + 1);
    free(original);
    return tree;
}

static void name_cxx(struct symbol_context *context, char *symbol, struct symbol_frame *frame) {
    /* What is left after a dot, such as ._omp_fn.0, names a function of its own. */
    const char *suffix = strchrnul(frame->linkage_name, '.');
    symbol[suffix - frame->linkage_name] = '\0';
    void *memory = NULL;
    struct demangle_component *tree = cplus_demangle_v3_components(symbol, DMGL_ANSI, &memory);
    bool is_readable = tree != NULL;
    if (!is_readable)
        tree = parse_past_declarations(symbol, &memory);
    char *brief = tree != NULL ? print_with(print_short_cxx, tree) : NULL;
    char *whole = print_with(print_whole_cxx, symbol);
    if (brief != NULL || whole != NULL) {
        frame->name = context_keep(context, memory_format("%s%s", brief ? brief : whole, suffix));
        const char *fallback = is_readable ? brief : symbol;
        frame->full_name =
            context_keep(context, memory_format("%s%s", whole ? whole : fallback, suffix));
    }
    free(whole);
    free(brief);
    free(memory);
}

static void name_foreign(struct symbol_context *context, enum name_language language,
                         struct symbol_frame *frame) {
    char *whole = language == NAME_OF_ADA ? foreign_name_of_ada(frame->linkage_name)
                                          : foreign_name(frame->linkage_name);
    if (whole != NULL && whole[0] != '\0' && strlen(whole) <= MAX_NAME_SIZE) {
        frame->name = context_keep(context, foreign_name_shorten(whole));
        frame->full_name = intern_string(&context->strings, whole);
    }
    free(whole);
}

void name_frame_in(struct symbol_context *context, const char *symbol, enum name_language language,
                   struct symbol_frame *frame) {
    size_t prefix = strlen(INTERNAL_PREFIX);
    if (strncmp(symbol, INTERNAL_PREFIX, prefix) == 0 && symbol[prefix] != '\0')
        symbol += prefix;
    size_t length = name_plain_length(symbol);
    frame->linkage_name =
        intern_bytes(&context->strings, symbol, length < MAX_NAME_SIZE ? length : MAX_NAME_SIZE);
    frame->name = frame->linkage_name;
    frame->full_name = frame->linkage_name;
    frame->named = true;
    if (length > MAX_MANGLED_SIZE)
        return;
    if (!name_is_mangled(symbol)) {
        if (language != NAME_OF_C)
            name_foreign(context, language, frame);
        return;
    }
    char *plain = memory_copy_string(frame->linkage_name);
    /* Rust's older symbols are valid C++ symbols too, so it goes first. */
    if (!name_rust(context, plain, frame))
        name_cxx(context, plain, frame);
    free(plain);
}

void name_frame(struct symbol_context *context, const char *symbol, struct symbol_frame *frame) {
    name_frame_in(context, symbol, NAME_OF_ANY_LANGUAGE, frame);
}
