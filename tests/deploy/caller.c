/* A user's program with two exported models. The linker sends the libraries' allocations through the counters here. */
#include <assert.h>
#include <pthread.h>
#include <stdio.h>

#include "digits.h"
#include "lookup.h"

static int allocations;

#define COUNT(type, name, parameters, arguments) \
    type __real_##name parameters;               \
    type __wrap_##name parameters { return allocations++, __real_##name arguments; }
COUNT(void *, malloc, (size_t size), (size))
COUNT(void *, calloc, (size_t count, size_t size), (count, size))
COUNT(void *, aligned_alloc, (size_t alignment, size_t size), (alignment, size))
COUNT(int, pthread_create, (pthread_t * thread, void *options, void *start, void *job), (thread, options, start, job))

int main(void) {
    const char *error = NULL;
    assert(!lite_open(&digits_model, -1, &error) && error);
    lite_session *digits = lite_open(&digits_model, 2, &error), *lookup = lite_open(&lookup_model, 0, NULL);
    assert(digits && lookup && allocations);
    assert(digits_model.variant_count == 2 && digits_model.variants[1].outputs[0].shape[0] == 3);

    float image[64], scores[10], rows[2][18], table[15];
    int64_t ids[2][6] = {{4}};
    for (int i = 0; i < 64; i++) image[i] = 1;
    allocations = 0;
    assert(lite_invoke(digits, 2, NULL, NULL));
    assert(!lite_invoke(digits, 0, (const void *[]){image}, (void *[]){scores}));
    assert(!lite_invoke(lookup, 1, (const void *[]){image, ids[0]}, (void *[]){rows[0], ids[1], table, rows[1]}));
    assert(allocations == 0);
    lite_close(digits);
    lite_close(lookup);

    for (int i = 0; i < 10; i++) printf("%.9g ", scores[i]);
    printf("%.9g\n", rows[0][0]);
    return 0;
}
