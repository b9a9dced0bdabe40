/* Copies one row of a table for each id. */
#include "kernel.h"

typedef struct {
    lite_ref table, ids, out;
    int64_t count, id_size, table_rows, row_bytes;
    int64_t padding_id; /* gives a row of zeros; -1 for none */
} embedding_args;

LITE_KERNEL(embedding) {
    const char *table = lite_address(task, args->table);
    const void *ids = lite_address(task, args->ids);
    char *out = lite_address(task, args->out);
    lite_range share = lite_share(task, args->count, 1);
    for (ptrdiff_t i = share.begin; i < share.end; i++) {
        int64_t id = args->id_size == 8 ? ((const int64_t *)ids)[i] : ((const int32_t *)ids)[i];
        if (id == args->padding_id && id != -1)
            memset(out + i * args->row_bytes, 0, args->row_bytes);
        else if (id < 0 || id >= args->table_rows)
            return 1;
        else
            memcpy(out + i * args->row_bytes, table + id * args->row_bytes, args->row_bytes);
    }
    return 0;
}
