package mps

import (
	"fmt"

	"github.com/reins/reins/backends/internal/scan"
)

// sets follows the named sets of the RHS, RANGES and BOUNDS sections. The first
// set of each is the problem, and later ones are skipped. CLP drops a later set, while
// HiGHS takes from it what the first does not give. So a set is refused if it would
// change the problem and restates nothing: it may be meant as an addition.
type sets struct {
	first map[section]string
	later laterSet // the one being read, if any
	err   error    // the first ambiguous set
}

type laterSet struct {
	section section
	name    string
	line    int32 // where it starts; 0 for no set
	effect
}

// effect says how a line or a set relates to the first set.
type effect struct {
	restates bool // it gives a number that the first set has given
	changes  bool // it would make another problem
}

// admit reports whether a line of the named set is part of the problem. A line
// without a name continues the set before it, unless it restates an entry.
func (s *sets) admit(in section, name []byte, line int32, e effect) bool {
	first, known := s.first[in]
	if !known {
		s.first[in] = string(name)
		return true
	}
	inLater := s.later.section == in
	continues := len(name) == 0 && !e.restates
	if first == string(name) || continues && !inLater {
		return true
	}
	if !inLater || !continues && s.later.name != string(name) {
		s.finish()
		s.later = laterSet{section: in, name: string(name), line: line}
	}
	s.later.restates = s.later.restates || e.restates
	s.later.changes = s.later.changes || e.changes
	return false
}

// finish judges the later set that was being read.
func (s *sets) finish() {
	later := s.later
	if s.err == nil && later.changes && !later.restates {
		sets := fmt.Sprintf("%s has a second set %.40q that shares no entry with %.40q", later.section, later.name, s.first[later.section])
		s.err = scan.Errorf(later.line, "%s; CLP would drop it and HiGHS would add it, so delete it or give both one name", sets)
	}
}
