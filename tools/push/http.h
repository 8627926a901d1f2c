/* POSTs to one server through libcurl, which is loaded only now so that no other command needs it.
 * Certificates are always checked and redirects never followed. Not signal-safe. */
#ifndef XAGENT_TOOLS_PUSH_HTTP_H
#define XAGENT_TOOLS_PUSH_HTTP_H

#include <stdbool.h>
#include <stddef.h>

#include "tools/push/credentials.h"

enum { HTTP_REASON_SIZE = 512 };
enum { HTTP_STATUS_BAD_REQUEST = 400, HTTP_STATUS_TOO_LARGE = 413 };
enum { HTTP_STATUS_UNPROCESSABLE = 422, HTTP_STATUS_TOO_MANY = 429 };

struct http;

struct http_options {
    const char *ca_file;            /* NULL for SSL_CERT_FILE, or else the system's */
    const char *tenant;             /* may be NULL */
    double timeout_seconds;         /* 0 for no limit */
    const char *client_certificate; /* PEM files for mutual TLS; either may be NULL */
    const char *client_key;
};

enum http_outcome { HTTP_ACCEPTED, HTTP_TRY_AGAIN, HTTP_REFUSED };

struct http_answer {
    enum http_outcome outcome;
    long status;                   /* 0 if none came */
    double retry_after_seconds;    /* 0 if the server did not say */
    char reason[HTTP_REASON_SIZE]; /* raw; it holds no credentials */
};

/* Says why if it returns NULL. */
struct http *http_open(const struct http_options *options);
/* For every later request. The caller has checked that both are fit for a header. */
void http_add_header(struct http *http, const char *name, const char *value);
struct http_answer http_post(struct http *http, const char *url,
                             const struct credentials *credentials, const char *type_header,
                             const void *body, size_t size);
/* The start of the last answer's body. It may repeat the credentials. */
const char *http_reply(const struct http *http);
size_t http_reply_size(const struct http *http);
void http_close(struct http *http);

#endif
