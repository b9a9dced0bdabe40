/* Plays an exported model's tapes. */
#include <stdlib.h>

#include "code.h"

enum { CACHE_LINE = 64, MAX_THREADS = 256 };

struct lite_session {
    const lite_model *model;
    lite_context context;
    int64_t **tapes; /* one for each variant */
    void *externals[];
};

static lite_session *fail(lite_session *session, const char **error, const char *message) {
    lite_close(session);
    if (error) *error = message;
    return NULL;
}

static int64_t *expand_tape(const lite_variant_code *code) {
    int64_t *words = malloc(code->word_count * sizeof *words);
    const uint8_t *next = code->tape;
    for (size_t i = 0; words && i < code->word_count; i++) {
        uint64_t bits = 0;
        for (int shift = 0, more = 1; more; shift += 7, more = *next++ >> 7) bits |= (uint64_t)(*next & 127) << shift;
        words[i] = (int64_t)(bits >> 1 ^ -(bits & 1));
    }
    return words;
}

/* Returns 0 if memory runs out. lite_close frees what it got until then. */
static int allocate(lite_session *session, int threads) {
    const lite_model *model = session->model;
    if (!(session->tapes = calloc(model->variant_count, sizeof *session->tapes))) return 0;
    for (int v = 0; v < model->variant_count; v++)
        if (!(session->tapes[v] = expand_tape(&model->code->variants[v]))) return 0;
    uint64_t scratch = (uint64_t)model->code->scratch_size * threads;
    uint64_t size = (scratch + model->code->arena_size) / CACHE_LINE * CACHE_LINE + CACHE_LINE;
    lite_context *context = &session->context;
    if (size > PTRDIFF_MAX || !(context->scratch = aligned_alloc(CACHE_LINE, size))) return 0;
    context->scratch_stride = model->code->scratch_size;
    context->arena = context->scratch + scratch;
    return threads == 1 || (context->pool = lite_pool_create(threads));
}

lite_session *lite_open(const lite_model *model, int threads, const char **error) {
    const struct lite_code *code = model->code;
    for (const char *const *feature = code->features; *feature; feature++)
        if (!lite_cpu_has(*feature)) return fail(NULL, error, code->unsupported);
    if (threads < 0 || threads > MAX_THREADS) return fail(NULL, error, "threads must be from 0 to 256");
    if (threads == 0) threads = smaller(lite_usable_cores(), code->threads);
    lite_session *session = calloc(1, sizeof *session + (model->input_count + model->output_count) * sizeof(void *));
    if (session) session->model = model;
    return session && allocate(session, threads) ? session : fail(session, error, "out of memory");
}

const char *lite_invoke(lite_session *session, int variant, const void *const *inputs, void *const *outputs) {
    const lite_model *model = session->model;
    if (variant < 0 || variant >= model->variant_count) return "the model has no such variant";
    for (int i = 0; i < model->input_count; i++) session->externals[i] = (void *)inputs[i];
    for (int i = 0; i < model->output_count; i++) session->externals[model->input_count + i] = outputs[i];
    const lite_variant_code *code = &model->code->variants[variant];
    lite_plan plan = {model->code->kernels, session->tapes[variant], code->constants};
    int status = lite_run(&plan, &session->context, session->externals);
    return status ? code->failures[status - 1] : NULL;
}

void lite_close(lite_session *session) {
    if (!session) return;
    if (session->context.pool) lite_pool_destroy(session->context.pool);
    for (int v = 0; session->tapes && v < session->model->variant_count; v++) free(session->tapes[v]);
    free(session->tapes);
    free(session->context.scratch);
    free(session);
}
