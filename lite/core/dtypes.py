"""Element types, and Paddle's numbers for them."""

from typing import Any, TypeAlias

import numpy as np

DType: TypeAlias = np.dtype[Any]

BOOL: DType = np.dtype(np.bool_)
INT8: DType = np.dtype(np.int8)
UINT8: DType = np.dtype(np.uint8)
INT16: DType = np.dtype(np.int16)
INT32: DType = np.dtype(np.int32)
INT64: DType = np.dtype(np.int64)
FLOAT16: DType = np.dtype(np.float16)
FLOAT32: DType = np.dtype(np.float32)
FLOAT64: DType = np.dtype(np.float64)

FLOATS = (FLOAT32, FLOAT64, FLOAT16)
INDICES = (INT64, INT32)
INTEGERS = (*INDICES, INT16, INT8, UINT8)
NUMBERS = (*FLOATS, *INTEGERS)

BY_PADDLE_CODE = {0: BOOL, 1: INT16, 2: INT32, 3: INT64, 4: FLOAT16, 5: FLOAT32, 6: FLOAT64, 20: UINT8, 21: INT8}
BY_NAME = {dtype.name: dtype for dtype in BY_PADDLE_CODE.values()}
