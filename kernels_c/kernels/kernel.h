/* What every kernel source starts from. Each is compiled once for each instruction set. */
#ifndef LITE_KERNEL_H
#define LITE_KERNEL_H

#include "../runtime/stage.h"
#include "../simd/simd.h"

#define JOIN_NOW(a, b) a##_##b
#define JOIN(a, b) JOIN_NOW(a, b)

/* Gives a function shared between sources a different symbol in each instruction set. */
#define PER_SET(name) JOIN(name, LITE_SET)

/* The same for one that is also compiled once for each arithmetic, as simd/words.h describes. */
#define PER_BUILD(name) JOIN(name, LITE_BUILD)

/* Defines the kernel that tapes call `name`, with `args` pointing at its `name_args` and `task` at its share.
 * The build finds these definitions and lists them in the player's table. A source whose opening comment
 * has a line "Arithmetic: ..." is compiled for each one named, and all but float are added to the kernel's name. */
#define LITE_KERNEL(name)                                                                                   \
    static int name##_body(const name##_args *args, const lite_task *task);                                 \
    lite_kernel PER_BUILD(lite_##name);                                                                     \
    int PER_BUILD(lite_##name)(const void *args, const lite_task *task) { return name##_body(args, task); } \
    static int name##_body(const name##_args *args, const lite_task *task)

#endif
