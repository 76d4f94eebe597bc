package mps

// index numbers the names of rows or columns in the order of their first use.
type index struct {
	names   []string
	numbers map[string]int32
	next    int32 // the number after the last one found
}

func newIndex() index { return index{numbers: map[string]int32{}} }

func (x *index) find(name []byte) (i int32, ok bool) {
	// A dense column names its rows in order, and comparing is quicker than hashing.
	i, ok = x.next, int(x.next) < len(x.names) && x.names[x.next] == string(name)
	if !ok {
		i, ok = x.numbers[string(name)]
	}
	x.next = i + 1
	return i, ok
}

// add returns the number of name, and whether it is new.
func (x *index) add(name []byte) (i int32, isNew bool) {
	if i, known := x.find(name); known {
		return i, false
	}
	i = int32(len(x.names))
	x.names = append(x.names, string(name))
	x.numbers[x.names[i]] = i
	return i, true
}
