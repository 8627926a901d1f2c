/* The kernel charges a process with the time of all the descendants that were waited for. They all
 * began after it did. So whatever exceeds the recorded time of all the processes that began later
 * is missing. That needs no parent pids, which adoption and pid namespaces would falsify. */
#include "tools/analysis/missing_time.h"

#include <stdlib.h>
#include <sys/param.h>

/* All the images of one pid. */
struct account {
    uint64_t run;
    uint64_t start_ns;
    uint64_t own_ns;
    uint64_t children_ns;
    bool is_partial; /* some time is left out on purpose, or is in a piece that was not read */
};

static int latest_first(const void *left, const void *right) {
    const struct account *one = left;
    const struct account *other = right;
    if (one->run != other->run) {
        return one->run < other->run ? -1 : 1;
    }
    return (one->start_ns < other->start_ns) - (one->start_ns > other->start_ns);
}

/* There is an account for each image, but only that of a pid's first is used. */
static struct account *open_accounts(const struct profile *profile) {
    struct account *accounts = memory_zeroed(profile->processes.count, sizeof(*accounts));
    struct map pids = {0};
    for (size_t index = 0; index < profile->processes.count; index++) {
        const struct profile_process *process = &profile->processes.items[index];
        struct account *account = &accounts[map_intern(&pids, process->pid, process->run, index)];
        accounts[index].run = process->run;
        accounts[index].start_ns = process->start_real_ns;
        account->start_ns = MIN(account->start_ns, process->start_real_ns);
        account->children_ns += process->children_cpu_ns;
        account->is_partial |= process->left_out || process->may_have_paused ||
                               process->pieces_spanned > profile->inputs.count;
    }
    for (size_t index = 0; index < profile->threads.count; index++) {
        const struct profile_thread *thread = &profile->threads.items[index];
        const struct profile_process *process = &profile->processes.items[thread->process];
        accounts[map_find(&pids, process->pid, process->run)].own_ns += thread->cpu_ns;
    }
    map_free(&pids);
    return accounts;
}

static uint64_t missing_in_run(const struct account *accounts, size_t count, uint64_t command_ns) {
    uint64_t later_ns = 0;
    uint64_t missing_ns = 0;
    for (const struct account *account = accounts; account < accounts + count; account++) {
        if (account->is_partial) {
            return 0;
        }
        missing_ns = MAX(missing_ns, account->children_ns - MIN(account->children_ns, later_ns));
        later_ns += account->own_ns;
    }
    return MAX(missing_ns, command_ns - MIN(command_ns, later_ns));
}

/* The command's CPU time, or 0 unless all of the run's files are known to be among the inputs. */
static uint64_t command_cpu_ns(const struct profile *profile, uint64_t run, bool is_only_run) {
    for (size_t index = 0; index < profile->commands.count; index++) {
        const struct profile_command *command = &profile->commands.items[index];
        if (command->run == run && command->files <= (is_only_run ? profile->inputs.count : 1)) {
            return command->cpu_ns;
        }
    }
    return 0;
}

struct missing_time missing_time_find(const struct profile *profile) {
    struct missing_time missing = {0};
    size_t count = profile->processes.count;
    bool has_all_files = true;
    struct account *accounts = open_accounts(profile);
    qsort(accounts, count, sizeof(*accounts), latest_first);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && accounts[end].run == accounts[first].run) {
            end++;
        }
        uint64_t command_ns = command_cpu_ns(profile, accounts[first].run, end - first == count);
        has_all_files &= command_ns > 0;
        missing.cpu_ns += missing_in_run(accounts + first, end - first, command_ns);
    }
    free(accounts);
    for (size_t index = 0; index < count && !has_all_files; index++) {
        missing.may_be_in_other_files |= profile->processes.items[index].children_have_own_files;
    }
    return missing;
}
