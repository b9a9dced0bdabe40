/* Which cores are worth using. Threads get equal shares of a step, so one on a little core holds up the rest. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cores.h"
#include "tape.h"

/* Tests put a folder of their own in front of /sys and /proc. */
#ifndef LITE_SYSTEM_ROOT
#define LITE_SYSTEM_ROOT ""
#endif

enum { MAX_TEXT = 2048 };

/* Reads the start of the file whose path is the three parts joined. The text is empty if there is no such file. */
static char *read_text(const char *start, const char *middle, const char *end, char *text) {
    ssize_t size = 0;
    if (strlen(start) + strlen(middle) + strlen(end) < MAX_TEXT) {
        int file = open(strcat(strcat(strcpy(text, start), middle), end), O_RDONLY | O_CLOEXEC);
        if (file >= 0) size = read(file, text, MAX_TEXT - 1), close(file);
    }
    text[larger(size, 0)] = 0;
    return text;
}

/* The kernel's rating of a core's speed, or 0. */
static int capacity_of(int core) {
    char digits[12] = "", *first = digits + sizeof digits - 1, text[MAX_TEXT];
    do *--first = '0' + core % 10;
    while (core /= 10);
    return atoi(read_text(LITE_SYSTEM_ROOT "/sys/devices/system/cpu/cpu", first, "/cpu_capacity", text));
}

/* Removes the cores that are nearer to the slowest than to the fastest, if those two differ by much. */
static int drop_little_cores(cpu_set_t *cores) {
    int capacities[CPU_SETSIZE], least = INT_MAX, most = 0;
    for (int core = 0; core < CPU_SETSIZE; core++) {
        if (!CPU_ISSET(core, cores)) continue;
        if ((capacities[core] = capacity_of(core)) <= 0) return 0;
        least = smaller(least, capacities[core]), most = larger(most, capacities[core]);
    }
    if (least > most - most / 5) return 0;
    for (int core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, cores) && capacities[core] - least < most - capacities[core]) CPU_CLR(core, cores);
    return 1;
}

/* The cores' worth of time that one control group allows, rounded down: spinning threads use up a quota. */
static int quota_of(const char *group, int version) {
    static const char unified[] = LITE_SYSTEM_ROOT "/sys/fs/cgroup", legacy[] = LITE_SYSTEM_ROOT "/sys/fs/cgroup/cpu";
    char text[MAX_TEXT], *rest;
    long long quota = strtoll(version == 2 ? read_text(unified, group, "/cpu.max", text)
                                           : read_text(legacy, group, "/cpu.cfs_quota_us", text),
                              &rest, 10);
    if (quota <= 0) return INT_MAX;
    long long period = atoll(version == 2 ? rest : read_text(legacy, group, "/cpu.cfs_period_us", text));
    return period <= 0 || quota / period > INT_MAX ? INT_MAX : larger(quota / period, 1);
}

/* The tightest quota among the process's control groups and their parents. */
static int quota(void) {
    char text[MAX_TEXT], *state;
    int cores = INT_MAX;
    read_text(LITE_SYSTEM_ROOT "/proc/self/cgroup", "", "", text);
    for (char *line = strtok_r(text, "\n", &state); line; line = strtok_r(NULL, "\n", &state)) {
        /* A line is NUMBER:CONTROLLERS:PATH, and version 2 names no controllers. */
        char *controllers = strchr(line, ':'), *group = controllers ? strchr(controllers + 1, ':') : NULL;
        if (!group) continue;
        int version = group == controllers + 1 ? 2 : 1;
        *group++ = 0;
        if (version == 1 && !strstr(controllers, "cpu")) continue;
        for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
            *end = 0;
            cores = smaller(cores, quota_of(group, version));
        }
    }
    return cores;
}

int lite_usable_cores(void) {
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores)) return smaller(larger(sysconf(_SC_NPROCESSORS_ONLN), 1), quota());
    drop_little_cores(&cores);
    return smaller(CPU_COUNT(&cores), quota());
}

void lite_keep_to_big_cores(int threads) {
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) == 0 && drop_little_cores(&cores) && CPU_COUNT(&cores) >= threads)
        sched_setaffinity(0, sizeof cores, &cores);
}
