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

func unpack[T any](u *Unpacker, values []T, size int, decode func([]T, []byte)) {
	for len(values) > 0 && u.err == nil {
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

func (p Packer) floats(values []float64) {
	pack(p, values, 8, func(data []byte, values []float64) {
		for i, value := range values {
			binary.LittleEndian.PutUint64(data[8*i:], math.Float64bits(value))
		}
	})
}

func (u *Unpacker) floats(values []float64) []float64 {
	unpack(u, values, 8, func(values []float64, data []byte) {
		for i := range values {
			values[i] = math.Float64frombits(binary.LittleEndian.Uint64(data[8*i:]))
		}
	})
	return values
}

func (p Packer) ints(values []int32) {
	pack(p, values, 4, func(data []byte, values []int32) {
		for i, value := range values {
			binary.LittleEndian.PutUint32(data[4*i:], uint32(value))
		}
	})
}

func (u *Unpacker) ints(values []int32) []int32 {
	unpack(u, values, 4, func(values []int32, data []byte) {
		for i := range values {
			values[i] = int32(binary.LittleEndian.Uint32(data[4*i:]))
		}
	})
	return values
}

const termSize = 20

func (p Packer) terms(terms []conic.Term) {
	pack(p, terms, termSize, func(data []byte, terms []conic.Term) {
		for i, term := range terms {
			record := (*[termSize]byte)(data[termSize*i:])
			binary.LittleEndian.PutUint32(record[0:], uint32(term.Index))
			binary.LittleEndian.PutUint32(record[4:], uint32(term.A))
			binary.LittleEndian.PutUint32(record[8:], uint32(term.B))
			binary.LittleEndian.PutUint64(record[12:], math.Float64bits(term.Coef))
		}
	})
}

func (u *Unpacker) terms(terms []conic.Term) []conic.Term {
	unpack(u, terms, termSize, func(terms []conic.Term, data []byte) {
		for i := range terms {
			record := (*[termSize]byte)(data[termSize*i:])
			terms[i] = conic.Term{
				Index: int32(binary.LittleEndian.Uint32(record[0:])),
				A:     int32(binary.LittleEndian.Uint32(record[4:])),
				B:     int32(binary.LittleEndian.Uint32(record[8:])),
				Coef:  math.Float64frombits(binary.LittleEndian.Uint64(record[12:])),
			}
		}
	})
	return terms
}
