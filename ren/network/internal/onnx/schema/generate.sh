#!/bin/sh
# Writes onnx.pb.go from the schema in Python's onnx package, with only the messages
# and fields that the reader uses. It needs protoc and protoc-gen-go.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
source=$("${REINS_PYTHON:-python3}" -c 'import onnx; print(onnx.__path__[0])')/onnx.proto
unused='Version|OperatorStatus|IntIntList.*|.*DeviceConfiguration.*|.*Shard.*|TrainingInfo.*|TensorAnnotation|SparseTensorProto'
fields='name|ref_attr_name|type|[fistg]|floats|ints|input|output|op_type|domain|attribute|opset_import|graph|functions|key|value'
fields="$fields|node|initializer|dims|data_type|segment|(float|int32|int64|double|raw|external)_data|data_location|dim|elem_type|shape|version"
mkdir "$work/reins"
sed -E -e 's/^package onnx;/package reins.onnx;/' -e 's|//.*||' \
	-e "/^(message|enum) ($unused) /,/^}/d" \
	-e '/^  message (Sequence|Map|Optional|SparseTensor) /,/^  }/d' \
	-e '/^ *(Sequence|Map|Optional|SparseTensor) /d' \
	-e '/^message FunctionProto/,/^}/{/ (optional|repeated) /{/ name = /!d;};}' \
	-e "/^ *(optional|repeated) /{/ ($fields) = /!d;}" "$source" >"$work/reins/onnx.proto"
protoc -I "$work" --go_out="$work" --go_opt='Mreins/onnx.proto=./;schema' reins/onnx.proto
mv "$work/onnx.pb.go" .
