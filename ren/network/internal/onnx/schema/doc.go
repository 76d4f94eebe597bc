// Package schema is the Go form of a part of onnx.proto from ONNX 1.21, which is
// copyright the ONNX Project Contributors and under the Apache License 2.0, like this module.
//
// Its protobuf package is renamed, since a program that links two packages of one
// name stops as it starts.
package schema

//go:generate sh generate.sh
