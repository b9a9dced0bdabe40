/* The boxes and class scores of a YOLOv3 head whose channels are last. */
#include <math.h>

#include "../simd/functions.h"
#include "boxes.h"

typedef struct {
    lite_ref x, image_sizes, anchors, boxes, scores; /* anchors are in fractions of the image */
    int64_t images, height, width, image_stride, row_stride, pixel_stride, size_itemsize;
    int64_t anchor_count, classes, clips, is_iou_aware;
    lite_real threshold, scale, iou_factor;
} yolo_box_args;

INLINE float sigmoid(float x) { return 1 / (1 + expf(-x)); }

LITE_KERNEL(yolo_box) {
    const float *x = lite_address(task, args->x), *anchors = lite_address(task, args->anchors);
    const void *image_sizes = lite_address(task, args->image_sizes);
    float *boxes = lite_address(task, args->boxes), *all_scores = lite_address(task, args->scores);
    ptrdiff_t height = args->height, width = args->width, classes = args->classes, count = args->anchor_count;
    lite_range share = lite_share(task, args->images * count * height, 1);
    for (ptrdiff_t line = share.begin; line < share.end; line++) {
        ptrdiff_t row = line % height, anchor = line / height % count, image = line / height / count;
        float *box = boxes + line * width * 4, *scores = all_scores + line * width * classes;
        memset(box, 0, width * 4 * sizeof *box);
        memset(scores, 0, width * classes * sizeof *scores);
        for (ptrdiff_t column = 0; column < width; column++, box += 4, scores += classes) {
            const float *cell = x + image * args->image_stride + row * args->row_stride + column * args->pixel_stride;
            const float *head = cell + args->is_iou_aware * count + anchor * (5 + classes);
            float confidence = sigmoid(head[4]), factor = args->iou_factor.value;
            if (args->is_iou_aware) confidence = powf(confidence, 1 - factor) * powf(sigmoid(cell[anchor]), factor);
            if (confidence < args->threshold.value) continue;
            for (int axis = 0; axis < 2; axis++) {
                float size = integer_at(image_sizes, args->size_itemsize, 2 * image + 1 - axis);
                float within = (sigmoid(head[axis]) - 0.5f) * args->scale.value + 0.5f;
                float centre = ((axis ? row : column) + within) * size / (axis ? height : width);
                float half = expf(head[axis + 2]) * anchors[2 * anchor + axis] * size / 2;
                box[axis] = args->clips && !(centre - half > 0) ? 0 : centre - half;
                box[axis + 2] = args->clips && !(centre + half < size - 1) ? size - 1 : centre + half;
            }
            for (ptrdiff_t i = 0; i < classes; i += V_LANES)
                v_store_some(scores + i, v_sigmoid(v_load_some(head + 5 + i, classes - i)) * confidence, classes - i);
        }
    }
    return 0;
}
