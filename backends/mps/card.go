package mps

import (
	"bytes"
	"errors"
	"fmt"
	"math"

	"github.com/reins/reins/backends/internal/scan"
)

// card is a data line. Its fields are the six of fixed MPS: a type, a name, and
// up to two pairs of a name and a number. Absent ones are empty.
type card struct {
	kind, name []byte
	keys       [2][]byte
	numbers    [2][]byte
	resolved   [2]pair // the storage of [card.pairs]
}

// pair is a resolved key and number of a card.
type pair struct {
	index int32
	value float64
}

var errFields = errors.New("wrong number of fields")

// mostWords is one more than any card has.
const mostWords = 7

// withoutComment drops a comment, which starts with $ where a pair would.
func withoutComment(words [][]byte) [][]byte {
	for k := 2; k < len(words); k++ {
		if words[k][0] == '$' {
			return words[:k]
		}
	}
	return words
}

// setFree places the words of a line of section s. The name of a set of
// right-hand sides, ranges or bounds may be left out.
func (c *card) setFree(s section, words [][]byte) error {
	named := true
	switch s {
	case rows:
		if len(words) != 2 {
			return errFields
		}
		c.kind, c.name = words[0], words[1]
		return nil
	case bounds:
		c.kind, words = words[0], words[1:]
		if len(words) == 0 || len(words) > 3 {
			return errFields
		}
		named = len(words) == 3 || len(words) == 2 && !boundTakesValue(c.kind)
	case rhs, ranges:
		named = len(words)%2 == 1
	}
	if named {
		c.name, words = words[0], words[1:]
	}
	if len(words) == 0 || len(words) > 4 || len(words)%2 == 1 && s != bounds {
		return errFields
	}
	for k, word := range words {
		if k%2 == 0 {
			c.keys[k/2] = word
		} else {
			c.numbers[k/2] = word
		}
	}
	return nil
}

// fixedCard cuts a line at the columns of fixed MPS, where names may hold
// spaces. It fails if the gaps between the fields are not blank.
func fixedCard(s section, line []byte) (card, bool) {
	var fields [6][]byte
	end := 0
	for k, span := range [6][2]int{{1, 3}, {4, 12}, {14, 22}, {24, 36}, {39, 47}, {49, 61}} {
		from, to := min(span[0], len(line)), min(span[1], len(line))
		if len(bytes.TrimLeft(line[end:from], " ")) > 0 {
			return card{}, false
		}
		if (k == 2 || k == 4) && from < to && line[from] == '$' {
			line = line[:end]
			break
		}
		fields[k], end = bytes.TrimSpace(line[from:to]), to
	}
	c := card{kind: fields[0], name: fields[1], keys: [2][]byte{fields[2], fields[4]}, numbers: [2][]byte{fields[3], fields[5]}}
	const sequenceNumbers = 72 // the column after which a card's text is ignored
	overrun := len(bytes.TrimSpace(line[end:min(len(line), sequenceNumbers)])) > 0
	typed := s == rows || s == bounds
	return c, !overrun && typed == (len(c.kind) > 0) && (s == rows) == (len(c.keys[0]) == 0) &&
		(len(c.keys[1]) > 0) == (len(c.numbers[1]) > 0) && (len(c.name) > 0 || s == columns || s == rhs || s == ranges || s == bounds)
}

// pairs resolves the card's pairs against the names of rows or columns.
func (c *card) pairs(names *index, noun string) ([]pair, error) {
	count := 0
	for ; count < 2 && len(c.keys[count]) > 0; count++ {
		i, ok := names.find(c.keys[count])
		if !ok {
			return nil, fmt.Errorf("unknown %s %.40q", noun, c.keys[count])
		}
		value, ok := scan.Float(c.numbers[count])
		if !ok || math.IsNaN(value) {
			return nil, fmt.Errorf("%.40q is not a number", c.numbers[count])
		}
		c.resolved[count] = pair{i, value}
	}
	return c.resolved[:count], nil
}

// coefficients is [card.pairs] for numbers that must be finite.
func (c *card) coefficients(names *index, noun string) ([]pair, error) {
	pairs, err := c.pairs(names, noun)
	for _, p := range pairs {
		if !scan.Finite(p.value) {
			return nil, errors.New("a coefficient is not finite")
		}
	}
	return pairs, err
}

// is reports whether word is the given keyword, in either case.
func is(word []byte, keyword string) bool { return bytes.EqualFold(word, []byte(keyword)) }

func boundTakesValue(kind []byte) bool {
	return !is(kind, "FR") && !is(kind, "MI") && !is(kind, "PL") && !is(kind, "BV")
}
