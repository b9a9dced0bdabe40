/* Copies rows of tables by id: embeddings and gathers. Each of the tables is indexed by all the ids. */
#include "integers.h"

typedef struct {
    lite_ref tables, ids, out;
    int64_t table_count, count, id_size, row_bytes;
    int64_t padding_id; /* gives a row of zeros; -1 for none */
    int64_t from_end;   /* whether a negative id counts from the end of its axis */
    int64_t rank;       /* how many ids pick one row: one for each of `sizes` */
    int64_t sizes[];
} gather_args;

enum { PADDING = -1, OUT_OF_RANGE = -2 };

static inline ptrdiff_t find_row(const gather_args *args, const void *ids, ptrdiff_t entry) {
    ptrdiff_t row = 0;
    for (ptrdiff_t axis = 0; axis < args->rank; axis++) {
        int64_t id = integer_at(ids, args->id_size, entry * args->rank + axis);
        if (id == args->padding_id && id != -1) return PADDING;
        if (id < 0 && args->from_end) id += args->sizes[axis];
        if (id < 0 || id >= args->sizes[axis]) return OUT_OF_RANGE;
        row = row * args->sizes[axis] + id;
    }
    return row;
}

LITE_KERNEL(gather) {
    const void *ids = lite_address(task, args->ids);
    ptrdiff_t count = args->count, row_bytes = args->row_bytes, table_bytes = row_bytes;
    for (ptrdiff_t axis = 0; axis < args->rank; axis++) table_bytes *= args->sizes[axis];
    lite_range share = lite_share(task, args->table_count * count, 1);
    const char *table = (const char *)lite_address(task, args->tables) + share.begin / count * table_bytes;
    char *out = (char *)lite_address(task, args->out) + share.begin * row_bytes;
    for (ptrdiff_t i = share.begin, entry = i % count; i < share.end; i++, out += row_bytes) {
        ptrdiff_t row = find_row(args, ids, entry);
        if (row == OUT_OF_RANGE) return 1;
        if (row == PADDING)
            memset(out, 0, row_bytes);
        else if (row_bytes == 4) /* a known size needs no call */
            memcpy(out, table + row * 4, 4);
        else
            memcpy(out, table + row * row_bytes, row_bytes);
        if (++entry == count) entry = 0, table += table_bytes;
    }
    return 0;
}
