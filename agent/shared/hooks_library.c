#include "agent/shared/hooks_library.h"

#include <stdio.h>
#include <string.h>

void hooks_library_advice(const char *event, const char *agent_path,
                          char message[SETTINGS_MESSAGE_SIZE]) {
    const char *last_slash = strrchr(agent_path, '/');
    int folder_length = last_slash != NULL ? (int)(last_slash + 1 - agent_path) : 0;
    snprintf(message, SETTINGS_MESSAGE_SIZE,
             "Cannot record %s with this library, which has no hooks. Use "
             "LD_PRELOAD=%.*s" HOOKS_LIBRARY_NAME " in its place, or `xagent record`.",
             event, folder_length, agent_path);
}
