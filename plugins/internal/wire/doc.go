// Package wire converts problems and solutions to and from the messages of
// backend.proto.
//
// Arrays are packed into small messages and unpacked straight into place, so a
// transfer of any size needs only a constant amount of extra memory.
package wire

//go:generate protoc -I ../.. --go_out=. --go_opt=paths=source_relative backend.proto
