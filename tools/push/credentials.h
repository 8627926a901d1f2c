/* What proves to the server who is sending: a token, or a user and a password, from files or the
 * environment. No message shows them. They own their strings until credentials_free.
 * Not signal-safe.
 *
 * A regular file is read again for each upload, so a secret can be replaced while push runs. */
#ifndef XAGENT_TOOLS_PUSH_CREDENTIALS_H
#define XAGENT_TOOLS_PUSH_CREDENTIALS_H

#include <stdbool.h>

/* Each may be NULL, and then its variable is used. */
struct credential_sources {
    const char *token_file;    /* XAGENT_PUSH_TOKEN */
    const char *user;          /* XAGENT_PUSH_USER */
    const char *password_file; /* XAGENT_PUSH_PASSWORD */
};

/* Both are NULL if none were given. */
struct credentials {
    char *secret;
    char *header; /* Authorization: ... */
};

/* Replaces what `credentials` held. If it fails it says why, and leaves them as they were. */
bool credentials_read(struct credentials *credentials, const struct credential_sources *sources);

/* Secrets in files get replaced. If the file cannot be read just now, the last secret stays. */
void credentials_renew(struct credentials *credentials, const struct credential_sources *sources);

/* Whether text from the server seems to repeat them. */
bool credentials_may_be_in(const struct credentials *credentials, const char *text);

void credentials_free(struct credentials *credentials);

#endif
