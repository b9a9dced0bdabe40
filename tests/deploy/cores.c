/* Asks cores.c about a made-up machine: the files are under the current folder, and the CPU set is the argument. */
#define LITE_SYSTEM_ROOT "."
#define sched_getaffinity get_made_up_set
#define sched_setaffinity set_made_up_set
#include "runtime/cores.c"

#include <stdio.h>

static unsigned long allowed;

int get_made_up_set(pid_t process, size_t size, cpu_set_t *cores) {
    (void)process;
    memcpy(memset(cores, 0, size), &allowed, sizeof allowed);
    return 0;
}

int set_made_up_set(pid_t process, size_t size, const cpu_set_t *cores) {
    (void)process, (void)size;
    memcpy(&allowed, cores, sizeof allowed);
    return 0;
}

int main(int count, char **words) {
    if (count != 3) return 2;
    allowed = atoi(words[1]);
    int usable = lite_usable_cores();
    lite_keep_to_big_cores(atoi(words[2]));
    printf("%d %lu\n", usable, allowed);
    return 0;
}
