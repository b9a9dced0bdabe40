/* One direction of one recurrent layer, whose input has been projected already. ops/recurrent/cell.py has the formulas.
 *
 * Sequences advance together in slots, so that a step is one product with the recurrent weights. A sequence that ends
 * hands its slot to the next, which keeps the product tall without sorting the batch by length. */
#include "../simd/functions.h"
#include "gemm.h"
#include "sequences.h"

/* ops/recurrent/cell.py holds the same lists and limit. */
enum { CELL_SIMPLE, CELL_LSTM, CELL_GRU, CELL_GRU_RESET_FIRST };
enum { APPLY_IDENTITY, APPLY_SIGMOID, APPLY_TANH, APPLY_RELU };
enum { MAX_SLOTS = 32 };

/* For helpers with many callers, whose copies would double the size of this kernel. */
#define OUT_OF_LINE static __attribute__((noinline))

typedef struct {
    lite_ref in, weights, candidate_weights, bias, peepholes;
    lite_ref first_hidden, first_memory, hiddens, memories, last_hidden, last_memory;
    lite_sequences sequences;
    int64_t size, gates, in_stride, out_stride, is_reverse, slots;
    int64_t kind, update_keeps;
    int64_t candidate_at, update_at, forget_at, output_at; /* columns; a GRU's reset gate is its `forget` */
    int64_t gate_function, candidate_function, memory_function;
    gemm_blocking blocking, candidate_blocking;
} recurrent_args;

typedef struct {
    ptrdiff_t sequence, row, steps_left;
} slot;

/* The state of one slot, and its gates' two terms: from the input, and from the hidden state. */
typedef struct {
    float *hidden, *memory;
    const float *in, *product;
} cell;

OUT_OF_LINE vf apply(int64_t function, vf x) {
    if (function == APPLY_SIGMOID) return v_sigmoid(x);
    if (function == APPLY_TANH) return v_tanh(x);
    return function == APPLY_RELU ? v_max(v_zero(), x) : x;
}

INLINE vf gate_sum(cell c, ptrdiff_t column, ptrdiff_t left) {
    return v_load_some(c.in + column, left) + v_load_some(c.product + column, left);
}

static void step_simple(const recurrent_args *args, cell c) {
    for (ptrdiff_t i = 0, left = args->size; left > 0; i += V_LANES, left -= V_LANES)
        v_store_some(c.hidden + i, apply(args->candidate_function, gate_sum(c, i, left)), left);
}

/* The usual LSTM, without calls, so that the exponentials of its gates overlap. */
static void step_plain_lstm(const recurrent_args *args, cell c) {
    for (ptrdiff_t i = 0, left = args->size; left > 0; i += V_LANES, left -= V_LANES) {
        vf kept = v_load_some(c.memory + i, left) * v_sigmoid(gate_sum(c, args->forget_at + i, left));
        vf update = v_sigmoid(gate_sum(c, args->update_at + i, left));
        v_store_some(c.memory + i, v_fma(v_tanh(gate_sum(c, args->candidate_at + i, left)), update, kept), left);
    }
    for (ptrdiff_t i = 0, left = args->size; left > 0; i += V_LANES, left -= V_LANES) {
        vf output = v_sigmoid(gate_sum(c, args->output_at + i, left));
        v_store_some(c.hidden + i, output * v_tanh(v_load_some(c.memory + i, left)), left);
    }
}

static void step_lstm(const recurrent_args *args, cell c, const float *peepholes) {
    for (ptrdiff_t i = 0, size = args->size, left = size; left > 0; i += V_LANES, left -= V_LANES) {
        vf memory = v_load_some(c.memory + i, left), output = gate_sum(c, args->output_at + i, left);
        vf update = gate_sum(c, args->update_at + i, left), forget = gate_sum(c, args->forget_at + i, left);
        if (peepholes) {
            update = v_fma(memory, v_load_some(peepholes + i, left), update);
            forget = v_fma(memory, v_load_some(peepholes + size + i, left), forget);
        }
        vf candidate = apply(args->candidate_function, gate_sum(c, args->candidate_at + i, left));
        memory = v_fma(candidate, apply(args->gate_function, update), memory * apply(args->gate_function, forget));
        if (peepholes) output = v_fma(memory, v_load_some(peepholes + 2 * size + i, left), output);
        v_store_some(c.memory + i, memory, left);
        v_store_some(c.hidden + i, apply(args->gate_function, output) * apply(args->memory_function, memory), left);
    }
}

/* A GRU has no memory, so that is where the reset gate times `scaled` goes. */
static void reset_gru(const recurrent_args *args, cell c, const float *scaled) {
    for (ptrdiff_t i = 0, left = args->size; left > 0; i += V_LANES, left -= V_LANES) {
        vf reset = apply(args->gate_function, gate_sum(c, args->forget_at + i, left));
        v_store_some(c.memory + i, reset * v_load_some(scaled + i, left), left);
    }
}

static void update_gru(const recurrent_args *args, cell c, const float *recalled) {
    for (ptrdiff_t i = 0, left = args->size; left > 0; i += V_LANES, left -= V_LANES) {
        vf update = apply(args->gate_function, gate_sum(c, args->update_at + i, left));
        vf sum = v_load_some(c.in + args->candidate_at + i, left) + v_load_some(recalled + i, left);
        vf candidate = apply(args->candidate_function, sum), old = v_load_some(c.hidden + i, left);
        vf chosen = args->update_keeps ? old : candidate, other = args->update_keeps ? candidate : old;
        v_store_some(c.hidden + i, v_fma(update, chosen, (1.f - update) * other), left);
    }
}

/* Copies a row between operands, either of which may be absent. An absent source gives zeros. */
OUT_OF_LINE void move_row(float *to, ptrdiff_t to_offset, const float *from, ptrdiff_t from_offset, ptrdiff_t size) {
    if (to && from)
        copy_floats(to + to_offset, from + from_offset, size);
    else if (to)
        memset(to + to_offset, 0, size * sizeof(float));
}

static void advance(const recurrent_args *args, const lite_task *task, const slot *slots, ptrdiff_t count) {
    ptrdiff_t size = args->size, width = args->gates * size;
    float *hidden = (float *)task->scratch, *memory = hidden + args->slots * size;
    float *products = memory + args->slots * size;
    const float *in = lite_address(task, args->in), *peepholes = lite_address(task, args->peepholes);
    int resets_first = args->kind == CELL_GRU_RESET_FIRST;
    gemm_problem problem = {.blocking = &args->blocking,
                            .depth = size,
                            .columns = {0, resets_first ? 2 * size : width},
                            .a_stride = size,
                            .c_stride = width,
                            .b = lite_address(task, args->weights),
                            .bias = lite_address(task, args->bias),
                            .activation = NO_ACTIVATION};
    gemm(&problem, (gemm_run){.a = hidden, .c = products, .rows = count});

    int is_plain_lstm = args->kind == CELL_LSTM && !peepholes && args->gate_function == APPLY_SIGMOID &&
                        args->candidate_function == APPLY_TANH && args->memory_function == APPLY_TANH;
    cell cells[MAX_SLOTS];
    for (ptrdiff_t s = 0; s < count; s++) {
        cell c = {hidden + s * size, memory + s * size, in + slots[s].row * args->in_stride, products + s * width};
        cells[s] = c;
        if (args->kind == CELL_SIMPLE)
            step_simple(args, c);
        else if (is_plain_lstm)
            step_plain_lstm(args, c);
        else if (args->kind == CELL_LSTM)
            step_lstm(args, c, peepholes);
        else
            reset_gru(args, c, resets_first ? c.hidden : c.product + args->candidate_at);
    }
    if (resets_first) {
        problem.blocking = &args->candidate_blocking;
        problem.columns.end = size;
        problem.b = lite_address(task, args->candidate_weights);
        if (problem.bias) problem.bias += 2 * size;
        gemm(&problem, (gemm_run){.a = memory, .c = products + 2 * size, .rows = count});
    }
    if (args->kind >= CELL_GRU)
        for (ptrdiff_t s = 0; s < count; s++)
            update_gru(args, cells[s], resets_first ? cells[s].product + 2 * size : cells[s].memory);
}

LITE_KERNEL(recurrent) {
    const lite_sequences *batch = &args->sequences;
    ptrdiff_t size = args->size, stride = batch->step_stride, count = 0;
    float *hidden = (float *)task->scratch, *memory = hidden + args->slots * size;
    float *hiddens = lite_address(task, args->hiddens), *memories = lite_address(task, args->memories);
    lite_range waiting = lite_share(task, batch->count, 1);
    slot slots[MAX_SLOTS];
    while (count || waiting.begin < waiting.end) {
        for (; count < args->slots && waiting.begin < waiting.end; count++) {
            ptrdiff_t index = waiting.begin++;
            lite_sequence next = sequence_at(task, batch, index);
            if (next.length < 0) return 1;
            for (ptrdiff_t step = next.length; step < batch->padded_length; step++)
                move_row(hiddens, (next.first_row + step * stride) * args->out_stride, NULL, 0, size);
            slots[count] = (slot){index, next.first_row + args->is_reverse * (next.length - 1) * stride, next.length};
            move_row(hidden, count * size, lite_address(task, args->first_hidden), index * size, size);
            move_row(memory, count * size, lite_address(task, args->first_memory), index * size, size);
        }
        ptrdiff_t before = count;
        for (ptrdiff_t s = count - 1; s >= 0; s--) {
            if (slots[s].steps_left) continue;
            move_row(lite_address(task, args->last_hidden), slots[s].sequence * size, hidden, s * size, size);
            move_row(lite_address(task, args->last_memory), slots[s].sequence * size, memory, s * size, size);
            slots[s] = slots[--count];
            move_row(hidden, s * size, hidden, count * size, size);
            move_row(memory, s * size, memory, count * size, size);
        }
        if (count < before) continue;
        advance(args, task, slots, count);
        for (ptrdiff_t s = 0; s < count; s++) {
            move_row(hiddens, slots[s].row * args->out_stride, hidden, s * size, size);
            move_row(memories, slots[s].row * size, memory, s * size, size);
            slots[s].row += args->is_reverse ? -stride : stride;
            slots[s].steps_left--;
        }
    }
    return 0;
}
