/* POSTs to one server through libcurl, which is loaded only now so that no other command needs it.
 * Certificates are always checked and redirects never followed. Not signal-safe. */
#ifndef XAGENT_TOOLS_PUSH_HTTP_H
#define XAGENT_TOOLS_PUSH_HTTP_H

#include <stdbool.h>
#include <stddef.h>

#include "tools/push/credentials.h"

enum { HTTP_REASON_SIZE = 512 };

struct http;

struct http_options {
    const char *ca_file; /* NULL for the system's */
    const char *tenant;  /* may be NULL */
    double timeout_seconds;
};

enum http_outcome { HTTP_ACCEPTED, HTTP_TRY_AGAIN, HTTP_REFUSED };

struct http_answer {
    enum http_outcome outcome;
    double retry_after_seconds;    /* 0 if the server did not say */
    char reason[HTTP_REASON_SIZE]; /* raw; it holds no credentials */
};

/* Says why if it returns NULL. */
struct http *http_open(const struct http_options *options);
struct http_answer http_post(struct http *http, const char *url,
                             const struct credentials *credentials, const void *body, size_t size);
void http_close(struct http *http);

#endif
