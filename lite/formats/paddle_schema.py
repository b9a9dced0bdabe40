"""The parts of Paddle's framework.proto that inference needs, built from a descriptor.

Generated code would tie users to one protobuf version. Enums are read as integers, and fields that are left out
here are skipped as unknown.
"""

from typing import Any

from google.protobuf import descriptor_pb2, message_factory

# For each message, its fields as "number name type", with * after the type of a repeated one.
_MESSAGES = {
    "Scalar": "1 type int32, 2 b bool, 3 i int64, 4 r double",
    "Attr": "1 name string, 2 type int32, 3 i int32, 4 f float, 5 s bytes, 6 ints int32*, 7 floats float*,"
    "8 strings bytes*, 10 b bool, 11 bools bool*, 12 block_idx int32, 13 l int64, 14 blocks_idx int32*,"
    "15 longs int64*, 16 float64s double*, 17 var_name string, 18 vars_name string*, 19 float64 double,"
    "20 scalar Scalar, 21 scalars Scalar*",
    "Slot": "1 parameter string, 2 arguments string*",
    "Op": "1 inputs Slot*, 2 outputs Slot*, 3 type string, 4 attrs Attr*",
    "TensorDesc": "1 data_type int32, 2 dims int64*",
    "LoDTensorDesc": "1 tensor TensorDesc, 2 lod_level int32",
    "VarType": "1 type int32, 2 selected_rows TensorDesc, 3 lod_tensor LoDTensorDesc, 4 tensor_array LoDTensorDesc",
    "Var": "1 name string, 2 type VarType, 3 persistable bool",
    "Block": "1 idx int32, 2 parent_idx int32, 3 vars Var*, 4 ops Op*",
    "Version": "1 version int64",
    "Program": "1 blocks Block*, 4 version Version",
}


def _describe_file() -> descriptor_pb2.FileDescriptorProto:
    field_class = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="lite_paddle.proto", package="lite_paddle", syntax="proto2")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for number, name, declared in map(str.split, fields.split(",")):
            kind = declared.rstrip("*")
            field = message.field.add(name=name, number=int(number))
            field.label = field_class.LABEL_REPEATED if declared.endswith("*") else field_class.LABEL_OPTIONAL
            if kind in _MESSAGES:
                field.type, field.type_name = field_class.TYPE_MESSAGE, f".lite_paddle.{kind}"
            else:
                field.type = getattr(field_class, f"TYPE_{kind.upper()}")
    return file


# Every class is made and held here, since protobuf 4 crashes on a nested message whose class is not.
_CLASSES: dict[str, Any] = message_factory.GetMessages([_describe_file()])
ProgramMessage = _CLASSES["lite_paddle.Program"]
TensorMessage = _CLASSES["lite_paddle.TensorDesc"]

# Values of VarType.type.
LOD_TENSOR, SELECTED_ROWS, TENSOR_ARRAY = 7, 8, 13
