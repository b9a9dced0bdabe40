#ifndef LITE_CORES_H
#define LITE_CORES_H

/* Keeps the calling thread off the little cores of a big.LITTLE chip, if there are big ones for all `threads`. */
void lite_keep_to_big_cores(int threads);

#endif
