package wire

import (
	"bufio"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/reins/reins/backends/conic"
)

// chunkSize keeps a data message within gRPC's pool of 32 KiB buffers.
const chunkSize = 32<<10 - 16

// Chunks is a writer that passes on pieces small enough for one message each.
type Chunks func(piece []byte) error

func (send Chunks) Write(data []byte) (int, error) {
	for piece := range slices.Chunk(data, chunkSize) {
		if err := send(piece); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

// Packer writes arrays to data messages. Its first error sticks.
type Packer struct{ out *bufio.Writer }

// NewPacker returns a Packer that sends each message's bytes with send.
func NewPacker(send Chunks) Packer { return Packer{bufio.NewWriterSize(send, chunkSize)} }

func pack[T any](p Packer, values []T, size int, encode func([]byte, []T)) {
	for len(values) > 0 {
		if p.out.Available() < size && p.out.Flush() != nil {
			return
		}
		count := min(len(values), p.out.Available()/size)
		space := p.out.AvailableBuffer()[:count*size]
		encode(space, values[:count])
		if _, err := p.out.Write(space); err != nil {
			return
		}
		values = values[count:]
	}
}

// Unpacker reads arrays from data messages. Its first error sticks.
type Unpacker struct {
	receive func() ([]byte, error)
	rest    []byte
	err     error
}

// NewUnpacker returns an Unpacker that gets each message's bytes from receive.
func NewUnpacker(receive func() ([]byte, error)) *Unpacker { return &Unpacker{receive: receive} }

func unpack[T any](u *Unpacker, dst []T, size int, decode func([]T, []byte)) []T {
	for values := dst; len(values) > 0 && u.err == nil; {
		if len(u.rest) < size {
			var next []byte
			if next, u.err = u.receive(); len(u.rest) > 0 {
				next = slices.Concat(u.rest, next)
			}
			u.rest = next
			continue
		}
		count := min(len(values), len(u.rest)/size)
		decode(values[:count], u.rest)
		values, u.rest = values[count:], u.rest[count*size:]
	}
	return dst
}

// finish returns the first error, or one for bytes that no array took.
func (u *Unpacker) finish() error {
	if u.err == nil && len(u.rest) > 0 {
		return errors.New("more data than its sizes announce")
	}
	return u.err
}

// array returns n zero values, and nil for none.
func array[T any](n uint32) []T {
	if n == 0 {
		return nil
	}
	return make([]T, n)
}

const termSize = 20

func (p Packer) floats(values []float64)  { pack(p, values, 8, encodeFloats) }
func (p Packer) ints(values []int32)      { pack(p, values, 4, encodeInts) }
func (p Packer) terms(terms []conic.Term) { pack(p, terms, termSize, encodeTerms) }

func (u *Unpacker) floats(dst []float64) []float64      { return unpack(u, dst, 8, decodeFloats) }
func (u *Unpacker) ints(dst []int32) []int32            { return unpack(u, dst, 4, decodeInts) }
func (u *Unpacker) terms(dst []conic.Term) []conic.Term { return unpack(u, dst, termSize, decodeTerms) }

func encodeFloats(data []byte, values []float64) {
	for i, value := range values {
		binary.LittleEndian.PutUint64(data[8*i:], math.Float64bits(value))
	}
}

func decodeFloats(values []float64, data []byte) {
	for i := range values {
		values[i] = math.Float64frombits(binary.LittleEndian.Uint64(data[8*i:]))
	}
}

func encodeInts(data []byte, values []int32) {
	for i, value := range values {
		binary.LittleEndian.PutUint32(data[4*i:], uint32(value))
	}
}

func decodeInts(values []int32, data []byte) {
	for i := range values {
		values[i] = int32(binary.LittleEndian.Uint32(data[4*i:]))
	}
}

func encodeTerms(data []byte, terms []conic.Term) {
	for i, term := range terms {
		record := (*[termSize]byte)(data[termSize*i:])
		binary.LittleEndian.PutUint32(record[0:], uint32(term.Index))
		binary.LittleEndian.PutUint32(record[4:], uint32(term.A))
		binary.LittleEndian.PutUint32(record[8:], uint32(term.B))
		binary.LittleEndian.PutUint64(record[12:], math.Float64bits(term.Coef))
	}
}

func decodeTerms(terms []conic.Term, data []byte) {
	for i := range terms {
		record := (*[termSize]byte)(data[termSize*i:])
		terms[i] = conic.Term{
			Index: int32(binary.LittleEndian.Uint32(record[0:])),
			A:     int32(binary.LittleEndian.Uint32(record[4:])),
			B:     int32(binary.LittleEndian.Uint32(record[8:])),
			Coef:  math.Float64frombits(binary.LittleEndian.Uint64(record[12:])),
		}
	}
}
