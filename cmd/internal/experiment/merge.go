package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/reins/reins/cmd/internal/report"
)

// ErrIncomplete reports that some cells have not been computed.
var ErrIncomplete = errors.New("cells are missing")

// Outcome is what a study found, and the files that it is in.
type Outcome struct {
	Name    string `json:"name"`
	Finding string `json:"finding"`
	CSV     string `json:"csv"`
	Report  string `json:"report"`
}

// Merge writes a table and a page for each study, and returns the path of the page
// that holds them all. Unless the folder has every cell, it writes nothing and
// its error matches [ErrIncomplete].
func (e *Experiment) Merge() (page string, outcomes []Outcome, err error) {
	if missing := e.Missing(); len(missing) > 0 {
		return "", nil, fmt.Errorf("%s: %d of %d %w for these settings and this build, such as %q",
			e.options.Folder, len(missing), len(e.cells), ErrIncomplete, missing[0])
	}
	for _, s := range e.studies {
		o := Outcome{s.name, s.finding(), e.path(s.name, ".csv"), e.path(s.name, ".html")}
		if err := cmp.Or(s.table().SaveCSV(o.CSV), e.page(s.title, s).Save(o.Report)); err != nil {
			return "", nil, err
		}
		outcomes = append(outcomes, o)
	}
	page = e.path(e.name, ".html")
	if e.name == All {
		err = e.page("Experiments", e.studies...).Save(page)
	}
	return page, outcomes, err
}

func (e *Experiment) path(name, extension string) string {
	return filepath.Join(e.options.Folder, name+extension)
}

func (e *Experiment) page(title string, studies ...chapter) *report.Page {
	o, page := e.options, report.NewPage(title)
	page.Paragraph(fmt.Sprintf("Preset %s, seed %d, reins %s. Times are wall times of single runs. "+
		"Numbers in brackets are those of the equations in Xue and Jha, Optimal Control of Deep Equilibrium Models.", o.Preset.name, o.Seed, o.Build))
	for _, s := range studies {
		if len(studies) > 1 {
			page.Heading(s.title)
		}
		page.Lead(s.finding())
		s.describe(page)
		page.Paragraph(fmt.Sprintf("Every cell is a row of %s.csv.", s.name))
	}
	return page
}
