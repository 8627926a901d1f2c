/* Names for the formats that allow only letters, digits and _ in some. Not signal-safe. */
#ifndef XAGENT_TOOLS_EXPORT_IDENTIFIER_H
#define XAGENT_TOOLS_EXPORT_IDENTIFIER_H

/* A copy with _ for every other byte. The caller frees it. */
char *identifier_from(const char *text);

#endif
