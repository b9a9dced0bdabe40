/* The program beside an exported model: raw tensors in, raw tensors out. The build defines LITE_MODEL as its symbol. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../runtime/clock.h"
#include "lite_model.h"

extern const lite_model LITE_MODEL;
static const lite_model *const model = &LITE_MODEL;

typedef struct {
    int threads, repeat, variant;
    char **files;
} options;

__attribute__((noreturn, format(printf, 1, 2))) static void fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("run: error: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    exit(1);
}

static void *allocated(void *block) {
    if (!block) fail("out of memory");
    return block;
}

static void print_port(FILE *stream, const char *role, const lite_port *port) {
    fprintf(stream, "%s ", role);
    /* Names come from model files, and must not drive the terminal. */
    for (const char *c = port->name; *c; c++) fputc(*c >= ' ' && *c <= '~' ? *c : '?', stream);
    fprintf(stream, ": %s [", port->dtype);
    for (int axis = 0; axis < port->rank; axis++)
        fprintf(stream, axis ? ",%lld" : "%lld", (long long)port->shape[axis]);
    fprintf(stream, "], %zu bytes\n", port->bytes);
}

static void print_variants(FILE *stream) {
    for (int v = 0; v < model->variant_count; v++) {
        fprintf(stream, "variant %d\n", v);
        for (int i = 0; i < model->input_count; i++) print_port(stream, "  input", &model->variants[v].inputs[i]);
        for (int i = 0; i < model->output_count; i++) print_port(stream, "  output", &model->variants[v].outputs[i]);
    }
}

__attribute__((noreturn)) static void print_usage(FILE *stream, int status) {
    fprintf(stream,
            "usage: run [--threads N] [--repeat N] [--variant N] IN.bin... OUT.bin...\n"
            "Takes a file of raw little-endian values for each input, and writes one for each output.\n"
            "  --threads N  by default, the big cores\n"
            "  --repeat N   time N more runs\n"
            "  --variant N  by default, the one that the files' sizes fit\n\n%s\n",
            model->description);
    print_variants(stream);
    exit(status);
}

static int number_after(char **option, int low, int high) {
    char *end = NULL;
    long value = option[1] ? strtol(option[1], &end, 10) : 0;
    if (end == option[1] || *end || value < low || value > high)
        fail("%s needs a whole number from %d to %d", option[0], low, high);
    return value;
}

static options read_options(char **words) {
    options chosen = {.variant = -1, .files = words};
    int count = 0;
    for (; *words; words++) {
        if (strcmp(*words, "--threads") == 0)
            chosen.threads = number_after(words++, 1, 256);
        else if (strcmp(*words, "--repeat") == 0)
            chosen.repeat = number_after(words++, 1, 1000000);
        else if (strcmp(*words, "--variant") == 0)
            chosen.variant = number_after(words++, 0, model->variant_count - 1);
        else if (strcmp(*words, "--help") == 0 || strcmp(*words, "-h") == 0)
            print_usage(stdout, 0);
        else if (**words == '-')
            fail("unknown option %s", *words);
        else
            chosen.files[count++] = *words;
    }
    if (count != model->input_count + model->output_count) print_usage(stderr, 2);
    return chosen;
}

/* Reads one byte more than any variant takes, at most, so that it serves for pipes too. */
static void *read_input(const char *path, int index, size_t *size) {
    size_t room = 0;
    for (int v = 0; v < model->variant_count; v++)
        if (model->variants[v].inputs[index].bytes > room) room = model->variants[v].inputs[index].bytes;
    void *data = allocated(malloc(room + 1));
    FILE *file = fopen(path, "rb");
    if (file) *size = fread(data, 1, room + 1, file);
    if (!file || ferror(file)) fail("cannot read %s: %s", path, strerror(errno));
    fclose(file);
    return data;
}

static void write_output(const char *path, const void *data, size_t size) {
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(data, 1, size, file) != size || fclose(file))
        fail("cannot write %s: %s", path, strerror(errno));
}

static int choose_variant(const size_t *sizes, int asked) {
    int found = -1, count = 0;
    for (int v = 0; v < model->variant_count; v++) {
        int fits = asked < 0 || v == asked;
        for (int i = 0; i < model->input_count; i++) fits &= sizes[i] == model->variants[v].inputs[i].bytes;
        if (fits) found = v, count++;
    }
    if (count == 1) return found;
    print_variants(stderr);
    if (count) fail("the inputs' sizes fit several variants; choose one with --variant");
    fail("the inputs' sizes do not fit %s", asked < 0 ? "any variant" : "that variant");
}

static int compare_times(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

int main(int count, char **words) {
    options chosen = read_options(words + (count > 0));
    int inputs = model->input_count, outputs = model->output_count;
    void **data = allocated(calloc(inputs + outputs, sizeof *data));
    size_t *sizes = allocated(calloc(inputs + 1, sizeof *sizes));
    int64_t *times = allocated(calloc(chosen.repeat + 1, sizeof *times));
    for (int i = 0; i < inputs; i++) data[i] = read_input(chosen.files[i], i, &sizes[i]);
    int variant = choose_variant(sizes, chosen.variant);
    const lite_port *results = model->variants[variant].outputs;
    for (int i = 0; i < outputs; i++) data[inputs + i] = allocated(malloc(results[i].bytes + 1));

    const char *error;
    lite_session *session = lite_open(model, chosen.threads, &error);
    if (!session) fail("%s", error);
    for (int run = 0; run <= chosen.repeat; run++) {
        int64_t start = lite_nanoseconds();
        if ((error = lite_invoke(session, variant, (const void *const *)data, data + inputs))) fail("%s", error);
        times[run] = lite_nanoseconds() - start;
    }
    lite_close(session);

    for (int i = 0; i < outputs; i++) {
        write_output(chosen.files[inputs + i], data[inputs + i], results[i].bytes);
        print_port(stdout, "output", &results[i]);
    }
    if (chosen.repeat) {
        qsort(times + 1, chosen.repeat, sizeof *times, compare_times);
        printf("first run %.3f ms; of %d more, median %.3f ms, best %.3f ms\n", times[0] / 1e6, chosen.repeat,
               times[1 + chosen.repeat / 2] / 1e6, times[1] / 1e6);
    }
    return 0;
}
