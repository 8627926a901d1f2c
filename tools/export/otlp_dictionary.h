/* The tables that all profiles of an OTLP message share. Adding an entry gives its index; equal
 * entries are stored once, and index 0 means none. A dictionary owns its entries until
 * otlp_dictionary_finish. Not signal-safe. */
#ifndef XAGENT_TOOLS_EXPORT_OTLP_DICTIONARY_H
#define XAGENT_TOOLS_EXPORT_OTLP_DICTIONARY_H

#include "tools/export/otlp_schema.h"
#include "tools/export/protobuf.h"
#include "tools/profile/profile.h"

struct otlp_dictionary {
    struct intern_table tables[OTLP_TABLES_END]; /* of encoded entries, by enum otlp_table */
    struct map known; /* from the address of a profile's stack, location or module to its index */
};

void otlp_dictionary_start(struct otlp_dictionary *dictionary);

/* Takes raw text, or NULL. */
uint32_t otlp_dictionary_string(struct otlp_dictionary *dictionary, const char *text);

/* `value` is an AnyValue, and is freed. */
uint32_t otlp_dictionary_attribute(struct otlp_dictionary *dictionary, const char *key,
                                   struct protobuf *value);
uint32_t otlp_dictionary_text_attribute(struct otlp_dictionary *dictionary, const char *key,
                                        const char *text);

/* 0 unless both are ids as W3C Trace Context writes them: 32 and 16 hex digits, not all zeros. */
uint32_t otlp_dictionary_link(struct otlp_dictionary *dictionary, const char *trace_id,
                              const char *span_id);

/* Adds the stack's locations, functions and mappings too. */
uint32_t otlp_dictionary_stack(struct otlp_dictionary *dictionary, const struct profile *profile,
                               uint32_t stack);

/* Appends the tables to a ProfilesDictionary message, and frees them. */
void otlp_dictionary_finish(struct otlp_dictionary *dictionary, struct protobuf *message);

#endif
