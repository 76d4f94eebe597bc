package mps

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"

	"github.com/reins/reins/backends/internal/scan"
)

// index numbers the names of rows or columns. Looking them up is the largest
// part of reading: unlike a map, this table finds a name of up to 8 bytes with
// one cache miss, and holds no pointers for the collector to trace.
type index struct {
	seed  maphash.Seed
	slots []slot // open addressing, a power of two in length and at most half full
	text  []byte
	ends  []int // name i is text[ends[i]:ends[i+1]]
}

type slot struct {
	prefix uint64 // the name's first 8 bytes
	hash   uint32 // whose top bit is set for a longer name
	number int32  // from 1, so that the zero slot is empty
}

const longName = 1 << 31

func newIndex() index {
	return index{seed: maphash.MakeSeed(), slots: make([]slot, 64), ends: []int{0}}
}

// probe returns the slot that holds name, or else the empty one where it
// belongs, and what that slot should hold.
func (x *index) probe(name []byte) (*slot, slot) {
	var prefix [8]byte
	copy(prefix[:], name)
	key := slot{binary.LittleEndian.Uint64(prefix[:]), uint32(maphash.Bytes(x.seed, name)) &^ longName, int32(len(x.ends))}
	if len(name) > len(prefix) {
		key.hash |= longName
	}
	for at := key.hash; ; at++ {
		s := x.slot(at)
		if s.number == 0 || s.hash == key.hash && s.prefix == key.prefix && (key.hash < longName || bytes.Equal(x.name(s.number-1), name)) {
			return s, key
		}
	}
}

func (x *index) slot(at uint32) *slot { return &x.slots[at&uint32(len(x.slots)-1)] }

func (x *index) find(name []byte) (i int32, ok bool) {
	s, _ := x.probe(name)
	return s.number - 1, s.number > 0
}

// add returns the number of name, and whether it is new.
func (x *index) add(name []byte) (i int32, isNew bool) {
	if 2*len(x.ends) > len(x.slots) {
		x.grow()
	}
	s, key := x.probe(name)
	if isNew = s.number == 0; isNew {
		*s = key
		x.text = scan.Append(x.text, name...)
		x.ends = scan.Append(x.ends, len(x.text))
	}
	return s.number - 1, isNew
}

func (x *index) grow() {
	old := x.slots
	x.slots = make([]slot, 2*len(old))
	for _, s := range old {
		for at := s.hash; s.number > 0; at++ {
			if free := x.slot(at); free.number == 0 {
				*free = s
				break
			}
		}
	}
}

func (x *index) name(i int32) []byte { return x.text[x.ends[i]:x.ends[i+1]] }

func (x *index) names() []string {
	text, names := string(x.text), make([]string, len(x.ends)-1)
	for i := range names {
		names[i] = text[x.ends[i]:x.ends[i+1]]
	}
	return names
}
