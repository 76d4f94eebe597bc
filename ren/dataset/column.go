package dataset

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// matchName returns the columns called name. If none is so exactly it ignores
// case, and then a unit in brackets too.
func matchName(header []string, name string) (found []int) {
	for _, matches := range []func(string) bool{
		func(h string) bool { return h == name },
		func(h string) bool { return strings.EqualFold(h, name) },
		func(h string) bool { return withoutUnit(h) == name },
		func(h string) bool { return strings.EqualFold(withoutUnit(h), name) },
	} {
		for j, h := range header {
			if matches(h) {
				found = append(found, j)
			}
		}
		if found != nil {
			break
		}
	}
	return found
}

// withoutUnit returns "Fan" for "Fan [%]" or "Fan (rpm)".
func withoutUnit(name string) string {
	if i := strings.IndexAny(name, "[("); i > 0 {
		return strings.TrimSpace(name[:i])
	}
	return name
}

// column returns the position of the column with the given name or position.
func (t *table) column(name string) (int, error) {
	name = strings.TrimSpace(name)
	found := matchName(t.header, name)
	position, err := strconv.Atoi(name)
	width := max(t.width, len(t.header))
	switch {
	case name == "":
		return 0, errors.New("a column's name is empty")
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return 0, fmt.Errorf("columns %d and %d are both called %q; choose one by position", found[0], found[1], name)
	case err == nil && position >= 0 && position < width:
		return position, nil
	case err == nil || t.header == nil:
		return 0, fmt.Errorf("no column %q; by position the columns are 0 to %d", name, width-1)
	}
	const shown = 30
	return 0, fmt.Errorf("no column %q; the header has %.40q", name, t.header[:min(len(t.header), shown)])
}

// name returns what column j is called in models and messages.
func (t *table) name(j int) string {
	if name := cell(t.header, j); name != "" && len(matchName(t.header, name)) == 1 {
		return name
	}
	return strconv.Itoa(j)
}
