/* Reduces stacks of Python and C to the frames that a view of --frames shows. The mixed view
 * leaves out:
 * - the interpreter, with its built-in modules;
 * - malloc, memcpy and their like, where the interpreter calls them;
 * - the code that starts Python or one of its threads.
 *
 * It keeps the rest of libc, extensions, other libraries, and a program that embeds Python. A
 * library that is linked into the interpreter's file, such as zlib or SQLite, is kept if that
 * file has symbols. Where the interpreter is linked into the user's own program, only names and
 * source paths tell the two apart (interpreter.h), and a function that they do not settle is
 * kept.
 *
 * The script view keeps only Python functions and, of a wait, the call that blocked. Not
 * signal-safe. */
#ifndef XAGENT_TOOLS_PROFILE_SCRIPT_VIEW_H
#define XAGENT_TOOLS_PROFILE_SCRIPT_VIEW_H

#include "tools/profile/load_options.h"
#include "tools/profile/profile.h"

/* The profile must have its names. One without scripts stays as it is. */
void script_view_apply(struct profile *profile, enum frame_view view);

#endif
