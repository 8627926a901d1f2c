/* Where and how to send OTLP: what the command line says, and else what OpenTelemetry's variables
 * do. No message quotes a header or an address, as either may hold a secret. Settings start as {0}
 * and own their memory until otlp_settings_free. Not signal-safe. */
#ifndef XAGENT_TOOLS_PUSH_OTLP_SETTINGS_H
#define XAGENT_TOOLS_PUSH_OTLP_SETTINGS_H

#include "tools/base/string_list.h"
#include "tools/export/otlp_pairs.h"
#include "tools/push/http.h"

/* From the command line. What it left out is NULL or 0. */
struct otlp_flags {
    const char *url;
    const char *service;
    const char *default_service; /* for when no variable names one either */
    struct string_list labels;   /* KEY=VALUE */
    struct http_options http;
    struct credential_sources credential_sources;
    bool with_thread_names;
    bool with_commands;
};

struct otlp_settings {
    char *url;
    struct otlp_pairs resource;
    struct otlp_pairs headers; /* the user's, with names in lower case */
    struct credentials credentials;
    struct http_options http;
    bool compresses;
};

/* Whether a variable names an endpoint. */
bool otlp_settings_have_endpoint(void);

/* The entry of the headers' variable that names a tenant, unchecked, or "". The caller frees it. */
char *otlp_settings_tenant_entry(void);

/* Needs a URL in `flags` or in a variable. Says why if it fails. */
bool otlp_settings_read(struct otlp_settings *settings, const struct otlp_flags *flags);

void otlp_settings_free(struct otlp_settings *settings);

#endif
