/* Plays tapes for the tests, under an emulator. emulation.py writes the requests.
 *
 * A request is four words (threads, scratch stride, constants, externals) and then blocks: the tape, the scratch, the
 * arena, the constants and the externals. A block is its role, its size and, for an input, its content.
 * The reply is lite_run's status, or DAMAGED, and then the content of each output.
 * As in guards.py, a block ends at a page that cannot be touched, has a canary before it, and starts out as NaN. */
#define _DEFAULT_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lite.h"

enum { INPUT, OUTPUT, WORKSPACE };
enum { TAPE, SCRATCH, ARENA, FIRST_CONSTANT };
enum { POISON = 0xFF, CANARY_BYTES = 256, DAMAGED = -1, MAX_THREADS = 16 };

typedef struct {
    int64_t role, size;
    unsigned char *pages;
    size_t length;
} block;

static void receive(void *data, size_t size) {
    if (fread(data, 1, size, stdin) != size) exit(!feof(stdin));
}

static void *receive_block(block *b, size_t page) {
    receive(b, 2 * sizeof(int64_t));
    b->length = (b->size + CANARY_BYTES + page - 1) / page * page;
    b->pages = mmap(NULL, b->length + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (b->pages == MAP_FAILED || mprotect(b->pages + b->length, page, PROT_NONE)) abort();
    unsigned char *data = b->pages + b->length - b->size;
    memset(data - CANARY_BYTES, POISON, CANARY_BYTES + (b->role == INPUT ? 0 : b->size));
    if (b->role == INPUT) {
        receive(data, b->size);
        if (mprotect(b->pages, b->length, PROT_READ)) abort();
    }
    return data;
}

static int is_damaged(const unsigned char *data) {
    return data[-1] != POISON || memcmp(data - CANARY_BYTES, data - CANARY_BYTES + 1, CANARY_BYTES - 1);
}

int main(int count, char **words) {
    const lite_kernel_set *kernels = count == 2 ? lite_find_kernels(words[1]) : NULL;
    lite_pool *pools[MAX_THREADS + 1] = {0};
    size_t page = sysconf(_SC_PAGESIZE);
    while (kernels) {
        struct {
            int64_t threads, scratch_stride, constants, externals;
        } request;
        receive(&request, sizeof request);
        if (request.threads > MAX_THREADS) break;
        if (request.threads > 1 && !pools[request.threads]) pools[request.threads] = lite_pool_create(request.threads);
        int total = FIRST_CONSTANT + request.constants + request.externals;
        block blocks[total];
        void *data[total];
        for (int i = 0; i < total; i++) data[i] = receive_block(&blocks[i], page);

        lite_plan plan = {kernels, data[TAPE], data + FIRST_CONSTANT};
        lite_context context = {data[ARENA], data[SCRATCH], request.scratch_stride, pools[request.threads], NULL, 0};
        int64_t status = lite_run(&plan, &context, data + FIRST_CONSTANT + request.constants);
        for (int i = 0; i < total; i++)
            if (blocks[i].role != INPUT && is_damaged(data[i])) status = DAMAGED;
        fwrite(&status, sizeof status, 1, stdout);
        for (int i = 0; i < total; i++) {
            if (blocks[i].role == OUTPUT) fwrite(data[i], 1, blocks[i].size, stdout);
            munmap(blocks[i].pages, blocks[i].length + page);
        }
        fflush(stdout);
    }
    return 1;
}
