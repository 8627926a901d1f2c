#include "tools/push/http.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/base/message.h"

enum { STATUS_OK = 200, STATUS_REDIRECT = 300, STATUS_SERVER_ERROR = 500 };
enum { STATUS_UNAUTHORIZED = 401, STATUS_FORBIDDEN = 403, STATUS_TIMEOUT = 408 };
enum { KEPT_REPLY_SIZE = 65536, SHOWN_REPLY_SIZE = 300, MS_PER_SECOND = 1000 };

struct http {
    __typeof__(curl_easy_init) *init;
    __typeof__(curl_easy_setopt) *set;
    __typeof__(curl_easy_perform) *perform;
    __typeof__(curl_easy_getinfo) *get;
    __typeof__(curl_easy_cleanup) *cleanup;
    __typeof__(curl_easy_strerror) *describe;
    CURL *handle;
    ARRAY(char *) headers;
    char error[CURL_ERROR_SIZE];
    char reply[KEPT_REPLY_SIZE]; /* followed by a NUL */
    size_t reply_size;
};

static bool load_library(struct http *http) {
    static const char *const names[] = {"libcurl.so.4", "libcurl-gnutls.so.4"};
    void *library = NULL;
    for (size_t index = 0; index < COUNT_OF(names) && library == NULL; index++) {
        library = dlopen(names[index], RTLD_NOW | RTLD_LOCAL);
    }
    if (library == NULL) {
        return false;
    }
    http->init = dlsym(library, "curl_easy_init");
    http->set = dlsym(library, "curl_easy_setopt");
    http->perform = dlsym(library, "curl_easy_perform");
    http->get = dlsym(library, "curl_easy_getinfo");
    http->cleanup = dlsym(library, "curl_easy_cleanup");
    http->describe = dlsym(library, "curl_easy_strerror");
    return http->init && http->set && http->perform && http->get && http->cleanup && http->describe;
}

static size_t keep_reply(char *bytes, size_t size, size_t count, void *context) {
    struct http *http = context;
    size_t kept = MIN(size * count, sizeof(http->reply) - 1 - http->reply_size);
    memcpy(http->reply + http->reply_size, bytes, kept);
    http->reply_size += kept;
    http->reply[http->reply_size] = '\0';
    return size * count;
}

void http_add_header(struct http *http, const char *name, const char *value) {
    /* To libcurl, a colon with nothing after it removes the header. */
    *ARRAY_APPEND(http->headers) =
        memory_format("%s%s%s", name, *value != '\0' ? ": " : ";", value);
}

struct http *http_open(const struct http_options *options) {
    struct http *http = memory_zeroed(1, sizeof(*http));
    if (!load_library(http) || (http->handle = http->init()) == NULL) {
        message_error("push needs libcurl, and libcurl.so.4 cannot be loaded. Install it: the "
                      "package is libcurl4 on Debian and Ubuntu, and libcurl elsewhere");
        free(http);
        return NULL;
    }
    http->set(http->handle, CURLOPT_USERAGENT, "xagent/" XAGENT_VERSION);
    http->set(http->handle, CURLOPT_TIMEOUT_MS, (long)(options->timeout_seconds * MS_PER_SECOND));
    http->set(http->handle, CURLOPT_ERRORBUFFER, http->error);
    http->set(http->handle, CURLOPT_WRITEFUNCTION, keep_reply);
    http->set(http->handle, CURLOPT_WRITEDATA, http);
    const char *ca_file = options->ca_file != NULL ? options->ca_file : getenv("SSL_CERT_FILE");
    if (ca_file != NULL && *ca_file != '\0') {
        http->set(http->handle, CURLOPT_CAINFO, ca_file);
    }
    http->set(http->handle, CURLOPT_SSLCERT, options->client_certificate);
    http->set(http->handle, CURLOPT_SSLKEY, options->client_key);
    if (options->tenant != NULL) {
        http_add_header(http, "X-Scope-OrgID", options->tenant);
    }
    return http;
}

static bool may_pass(CURLcode code) {
    static const CURLcode passing[] = {
        CURLE_COULDNT_RESOLVE_PROXY,
        CURLE_COULDNT_RESOLVE_HOST,
        CURLE_COULDNT_CONNECT,
        CURLE_OPERATION_TIMEDOUT,
        CURLE_SSL_CONNECT_ERROR,
        CURLE_SEND_ERROR,
        CURLE_RECV_ERROR,
        CURLE_GOT_NOTHING,
        CURLE_PARTIAL_FILE,
        CURLE_HTTP2,
        CURLE_HTTP2_STREAM,
    };
    for (size_t index = 0; index < COUNT_OF(passing); index++) {
        if (code == passing[index]) {
            return true;
        }
    }
    return false;
}

static struct http_answer judge_failure(const struct http *http, CURLcode code) {
    struct http_answer answer = {.outcome = may_pass(code) ? HTTP_TRY_AGAIN : HTTP_REFUSED};
    /* libcurl repeats a proxy's URL that it cannot parse, password and all. */
    bool has_detail = *http->error != '\0' && strchr(http->error, '@') == NULL;
    snprintf(answer.reason, sizeof(answer.reason), "%s%s",
             has_detail ? http->error : http->describe(code),
             code == CURLE_PEER_FAILED_VERIFICATION
                 ? " (for a private certificate authority, give --ca-file)"
                 : "");
    return answer;
}

static struct http_answer judge_reply(struct http *http, long status,
                                      const struct credentials *credentials) {
    struct http_answer answer = {.outcome = HTTP_REFUSED, .status = status};
    const char *detail = http->reply;
    if (status >= STATUS_OK && status < STATUS_REDIRECT) {
        answer.outcome = HTTP_ACCEPTED;
    } else if (status == STATUS_TIMEOUT || status == HTTP_STATUS_TOO_MANY ||
               status >= STATUS_SERVER_ERROR) {
        curl_off_t seconds = 0;
        http->get(http->handle, CURLINFO_RETRY_AFTER, &seconds);
        answer.outcome = HTTP_TRY_AGAIN;
        answer.retry_after_seconds = (double)seconds;
    } else if (status == STATUS_UNAUTHORIZED || status == STATUS_FORBIDDEN) {
        detail = "check the credentials and --tenant";
    } else if (status < HTTP_STATUS_BAD_REQUEST) {
        detail = "a redirect, which is not followed; give the final address with --url";
    }
    if (detail == http->reply && credentials_may_be_in(credentials, detail)) {
        detail = "its text is not shown, as it may repeat the credentials";
    }
    int size = (int)MIN(strcspn(detail, "\r\n"), (size_t)SHOWN_REPLY_SIZE);
    snprintf(answer.reason, sizeof(answer.reason), "HTTP status %ld%s%.*s", status,
             size > 0 ? ": " : "", size, detail);
    return answer;
}

/* The list is one block, which the caller frees. */
static struct curl_slist *list_headers(const struct http *http, const char *type_header,
                                       char *authorization) {
    char *first[] = {(char *)type_header, "Expect:", authorization};
    size_t first_count = COUNT_OF(first) - (authorization == NULL);
    size_t count = first_count + http->headers.count;
    struct curl_slist *list = memory_zeroed(count, sizeof(*list));
    for (size_t index = 0; index < count; index++) {
        list[index].data =
            index < first_count ? first[index] : http->headers.items[index - first_count];
        list[index].next = index + 1 < count ? &list[index + 1] : NULL;
    }
    return list;
}

struct http_answer http_post(struct http *http, const char *url,
                             const struct credentials *credentials, const char *type_header,
                             const void *body, size_t size) {
    struct curl_slist *headers = list_headers(http, type_header, credentials->header);
    http->error[0] = '\0';
    http->reply[0] = '\0';
    http->reply_size = 0;
    http->set(http->handle, CURLOPT_URL, url);
    http->set(http->handle, CURLOPT_HTTPHEADER, headers);
    http->set(http->handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
    http->set(http->handle, CURLOPT_POSTFIELDS, body);
    CURLcode code = http->perform(http->handle);
    http->set(http->handle, CURLOPT_HTTPHEADER, NULL);
    free(headers);
    long status = 0;
    http->get(http->handle, CURLINFO_RESPONSE_CODE, &status);
    /* Once the status has come, it stands, whatever happens to the rest of the reply. */
    return code == CURLE_OK || status >= STATUS_OK ? judge_reply(http, status, credentials)
                                                   : judge_failure(http, code);
}

const char *http_reply(const struct http *http) {
    return http->reply;
}

size_t http_reply_size(const struct http *http) {
    return http->reply_size;
}

void http_close(struct http *http) {
    http->cleanup(http->handle);
    for (size_t index = 0; index < http->headers.count; index++) {
        free(http->headers.items[index]);
    }
    free(http->headers.items);
    free(http);
}
