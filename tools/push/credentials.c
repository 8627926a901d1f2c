#include "tools/push/credentials.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "tools/base/base64.h"
#include "tools/base/memory.h"
#include "tools/base/message.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { MOST_SECRET_SIZE = 16384, TELLING_SIZE = 8 };

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value != NULL && *value != '\0' ? value : NULL;
}

/* Drops what editors and `echo` put around it. */
static char *tidy_secret(const char *text, size_t size, const char *origin) {
    const char *end = text + size;
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0) {
        text += strlen(BYTE_ORDER_MARK);
    }
    text += strspn(text, " \t\r\n");
    while (end > text && isspace((unsigned char)end[-1])) {
        end--;
    }
    bool is_one_line = end > text && size < MOST_SECRET_SIZE;
    for (const char *next = text; next < end; next++) {
        is_one_line &= !iscntrl((unsigned char)*next);
    }
    if (!is_one_line) {
        message_error("%s must hold the secret alone, on one line of less than 16 KiB", origin);
        return NULL;
    }
    return memory_format("%.*s", (int)(end - text), text);
}

/* Messages name the option and not its value, which may be the secret itself, given by mistake. */
static char *read_secret(const char *option, const char *path, const char *name) {
    if (path == NULL) {
        const char *value = variable(name);
        return tidy_secret(value != NULL ? value : "", value != NULL ? strlen(value) : 0, name);
    }
    char text[MOST_SECRET_SIZE + 1] = "";
    FILE *file = fopen(path, "re");
    size_t size = file != NULL ? fread(text, 1, MOST_SECRET_SIZE, file) : 0;
    bool is_read = (file != NULL && !ferror(file)) ||
                   message_error("cannot read %s: %s", option, strerror(errno));
    if (file != NULL) {
        fclose(file);
    }
    return is_read ? tidy_secret(text, size, option) : NULL;
}

static char *basic_header(const char *user, const char *password) {
    char *pair = memory_format("%s:%s", user, password);
    char *base64 = base64_encode(pair, strlen(pair));
    char *header = memory_format("Authorization: Basic %s", base64);
    free(base64);
    free(pair);
    return header;
}

bool credentials_read(struct credentials *credentials, const struct credential_sources *sources) {
    const char *user = sources->user != NULL ? sources->user : variable("XAGENT_PUSH_USER");
    bool has_token = sources->token_file != NULL || variable("XAGENT_PUSH_TOKEN") != NULL;
    bool has_password = sources->password_file != NULL || variable("XAGENT_PUSH_PASSWORD") != NULL;
    if (has_password != (user != NULL) || (has_token && has_password)) {
        return message_error("give either a token, or both a user and a password; `xagent push "
                             "--help` says how");
    }
    if (!has_token && !has_password) {
        return true;
    }
    char *secret =
        has_password
            ? read_secret("the --password-file", sources->password_file, "XAGENT_PUSH_PASSWORD")
            : read_secret("the --token-file", sources->token_file, "XAGENT_PUSH_TOKEN");
    if (secret == NULL) {
        return false;
    }
    credentials_free(credentials);
    credentials->secret = secret;
    credentials->header = has_password ? basic_header(user, secret)
                                       : memory_format("Authorization: Bearer %s", secret);
    return true;
}

void credentials_renew(struct credentials *credentials, const struct credential_sources *sources) {
    const char *path = sources->token_file != NULL ? sources->token_file : sources->password_file;
    struct stat status;
    /* A pipe gives its secret only once. */
    if (path != NULL && stat(path, &status) == 0 && S_ISREG(status.st_mode)) {
        credentials_read(credentials, sources);
    }
}

/* Any part counts, as a server may cut or escape what it repeats. */
static bool shares_a_part(const char *text, const char *secret) {
    size_t size = strlen(secret);
    size_t part = MIN(size, (size_t)TELLING_SIZE);
    for (size_t offset = 0; offset + part <= size; offset++) {
        if (memmem(text, strlen(text), secret + offset, part) != NULL) {
            return true;
        }
    }
    return false;
}

bool credentials_may_be_in(const struct credentials *credentials, const char *text) {
    return credentials->secret != NULL &&
           (shares_a_part(text, credentials->secret) ||
            shares_a_part(text, strrchr(credentials->header, ' ') + 1));
}

void credentials_free(struct credentials *credentials) {
    free(credentials->secret);
    free(credentials->header);
    *credentials = (struct credentials){0};
}
