#include "tools/push/otlp_settings.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/base/message.h"
#include "tools/base/text.h"
#include "tools/export/otlp_schema.h"

#define FOR_ALL_SIGNALS "OTEL_EXPORTER_OTLP_"
#define FOR_PROFILES FOR_ALL_SIGNALS "PROFILES_"
#define VARIABLE(suffix) find_variable(FOR_PROFILES suffix, FOR_ALL_SIGNALS suffix)
#define PROTOCOL "http/protobuf"

enum { DEFAULT_TIMEOUT_SECONDS = 10, MS_PER_SECOND = 1000, MOST_TIMEOUT_DIGITS = 10 };

struct variable {
    const char *name;
    const char *value; /* NULL if it is unset or empty */
};

static struct variable find_variable(const char *specific, const char *general) {
    const char *value = getenv(specific);
    if (value != NULL && *value != '\0') {
        return (struct variable){specific, value};
    }
    value = getenv(general);
    return (struct variable){general, value != NULL && *value != '\0' ? value : NULL};
}

bool otlp_settings_have_endpoint(void) {
    return VARIABLE("ENDPOINT").value != NULL;
}

char *otlp_settings_tenant_entry(void) {
    const char *headers = VARIABLE("HEADERS").value;
    const char *entry = headers != NULL ? strcasestr(headers, "x-scope-orgid") : NULL;
    return entry != NULL ? memory_format("%.*s", (int)strcspn(entry, ","), entry)
                         : memory_copy_string("");
}

static bool check_protocol(void) {
    struct variable protocol = VARIABLE("PROTOCOL");
    return protocol.value == NULL || strcasecmp(protocol.value, PROTOCOL) == 0 ||
           message_error("%s asks for %s, but xagent sends only " PROTOCOL ". Set " FOR_PROFILES
                         "PROTOCOL=" PROTOCOL ", and send to the receiver's HTTP port, which is "
                         "usually 4318",
                         protocol.name, protocol.value);
}

static bool read_endpoint(struct otlp_settings *settings, const char *flag) {
    struct variable given = flag != NULL ? (struct variable){"--otlp", flag} : VARIABLE("ENDPOINT");
    const char *url = given.value != NULL ? given.value : "";
    bool is_whole = strcmp(given.name, FOR_PROFILES "ENDPOINT") == 0;
    if (strncasecmp(url, "http://", strlen("http://")) != 0 &&
        strncasecmp(url, "https://", strlen("https://")) != 0) {
        return message_error("%s must start with http:// or https://", given.name);
    }
    if (strchr(url, '@') != NULL) {
        return message_error("%s must hold no credentials. Put them in " FOR_ALL_SIGNALS "HEADERS",
                             given.name);
    }
    if (!is_whole && strpbrk(url, "?#") != NULL) {
        return message_error("%s takes an address without ? or #. " FOR_PROFILES
                             "ENDPOINT takes a whole URL",
                             given.name);
    }
    is_whole |= flag != NULL && text_ends_with(url, OTLP_PATH);
    settings->url = is_whole ? memory_copy_string(url)
                             : memory_format("%s%s", url, &OTLP_PATH[text_ends_with(url, "/")]);
    return true;
}

/* Returns what is wrong, or NULL. */
static const char *header_fault(const struct otlp_settings *settings, const char *name,
                                const char *value) {
    static const char *const ours[] = {"content-type", "content-encoding", "content-length",
                                       "transfer-encoding", NULL};
    if (name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~")] != '\0') {
        return "a name that no header can have. Write NAME=VALUE, without a colon";
    }
    for (const char *next = value; *next != '\0'; next++) {
        if (iscntrl((unsigned char)*next) && *next != '\t') {
            return "a value with a line break or another control character";
        }
    }
    if (strcmp(name, "authorization") == 0 && settings->credentials.header != NULL) {
        return "an Authorization header, and a token or a password is given too. Keep one of them";
    }
    if (strcmp(name, "x-scope-orgid") == 0 && settings->http.tenant != NULL) {
        return "an X-Scope-OrgID header, and --tenant is given too. Keep one of them";
    }
    return text_matches_any(name, ours, 0)
               ? "a header that describes the request's body, which only xagent can do"
               : NULL;
}

static bool read_headers(struct otlp_settings *settings) {
    const char *variable = VARIABLE("HEADERS").name;
    struct otlp_pairs given = {0};
    bool is_read = otlp_pairs_read(&given, variable);
    for (size_t index = 0; is_read && index < given.list.count; index++) {
        const struct otlp_pair *header = &given.list.items[index];
        for (char *next = header->key; *next != '\0'; next++) {
            *next = (char)tolower((unsigned char)*next);
        }
        const char *fault = header_fault(settings, header->key, header->value);
        is_read = fault == NULL || message_error("%s has %s", variable, fault);
        otlp_pairs_set(&settings->headers, header->key, header->value);
    }
    otlp_pairs_free(&given);
    return is_read;
}

static bool read_compression(struct otlp_settings *settings) {
    struct variable given = VARIABLE("COMPRESSION");
    settings->compresses = given.value == NULL || strcasecmp(given.value, "gzip") == 0;
    return settings->compresses || strcasecmp(given.value, "none") == 0 ||
           message_error("%s takes gzip or none, not '%s'", given.name, given.value);
}

static bool read_timeout(struct http_options *http) {
    struct variable given = VARIABLE("TIMEOUT");
    if (http->timeout_seconds > 0) {
        return true;
    }
    if (given.value == NULL) {
        http->timeout_seconds = DEFAULT_TIMEOUT_SECONDS;
        return true;
    }
    size_t digits = strspn(given.value, "0123456789");
    http->timeout_seconds = strtod(given.value, NULL) / MS_PER_SECOND;
    return (given.value[digits] == '\0' && digits <= MOST_TIMEOUT_DIGITS) ||
           message_error("%s takes a whole number of milliseconds, or 0 for no limit, not '%s'",
                         given.name, given.value);
}

/* The value is not quoted, as it may be the key itself, given by mistake. */
static bool read_path(const char **path, struct variable given) {
    if (*path != NULL || given.value == NULL) {
        return true;
    }
    *path = given.value;
    return access(given.value, R_OK) == 0 ||
           message_error("cannot read the file that %s names: %s", given.name, strerror(errno));
}

static bool read_certificates(struct http_options *http) {
    struct variable key = VARIABLE("CLIENT_KEY");
    struct variable certificate = VARIABLE("CLIENT_CERTIFICATE");
    if (key.value != NULL && certificate.value == NULL) {
        return message_error("%s needs %s too", key.name, certificate.name);
    }
    return read_path(&http->ca_file, VARIABLE("CERTIFICATE")) &&
           read_path(&http->client_certificate, certificate) && read_path(&http->client_key, key);
}

static bool read_resource(struct otlp_pairs *resource, const struct otlp_flags *flags) {
    if (flags->default_service != NULL) {
        otlp_pairs_set(resource, OTLP_SERVICE_KEY, flags->default_service);
    }
    if (!otlp_pairs_read_resource(resource)) {
        return false;
    }
    for (size_t index = 0; index < flags->labels.count; index++) {
        const char *label = flags->labels.items[index];
        size_t key_size = strcspn(label, "=");
        if (key_size == 0 || label[key_size] == '\0') {
            return message_error("--label takes KEY=VALUE, not '%s'", label);
        }
        char *key = memory_format("%.*s", (int)key_size, label);
        otlp_pairs_set(resource, key, label + key_size + 1);
        free(key);
    }
    if (flags->service != NULL) {
        otlp_pairs_set(resource, OTLP_SERVICE_KEY, flags->service);
    }
    const char *service = otlp_pairs_find(resource, OTLP_SERVICE_KEY);
    return service == NULL || *service != '\0' || message_error("the service's name is empty");
}

bool otlp_settings_read(struct otlp_settings *settings, const struct otlp_flags *flags) {
    settings->http = flags->http;
    return check_protocol() && read_endpoint(settings, flags->url) &&
           credentials_read(&settings->credentials, &flags->credential_sources) &&
           read_headers(settings) && read_compression(settings) && read_timeout(&settings->http) &&
           read_certificates(&settings->http) && read_resource(&settings->resource, flags);
}

void otlp_settings_free(struct otlp_settings *settings) {
    free(settings->url);
    otlp_pairs_free(&settings->resource);
    otlp_pairs_free(&settings->headers);
    credentials_free(&settings->credentials);
}
