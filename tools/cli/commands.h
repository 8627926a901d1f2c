/* The commands of xagent. Each is a file that defines one function, and one line in the table in
 * main.c. `argv[0]` is the command's name, and the result is the exit status. Not signal-safe. */
#ifndef XAGENT_TOOLS_CLI_COMMANDS_H
#define XAGENT_TOOLS_CLI_COMMANDS_H

enum { STATUS_DONE = 0, STATUS_FAILED = 1, STATUS_USAGE = 2, STATUS_REGRESSION = 3 };

int command_record(int argc, char **argv);
int command_report(int argc, char **argv);
int command_annotate(int argc, char **argv);
int command_convert(int argc, char **argv);
int command_diff(int argc, char **argv);
int command_info(int argc, char **argv);
int command_pack(int argc, char **argv);
int command_push(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_top(int argc, char **argv);
int command_status(int argc, char **argv);
int command_start(int argc, char **argv);
int command_stop(int argc, char **argv);

#endif
