package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"gonum.org/v1/gonum/stat"
)

// A table prints Markdown, each row as soon as it is measured.
type table struct {
	b      *bench
	widths []int
}

// table prints a header. The first column names the case.
func (b *bench) table(header ...string) table {
	t := table{b: b}
	rule := make([]string, len(header))
	for k, title := range header {
		width := max(utf8.RuneCountInString(title), 9)
		if k == 0 {
			width = max(width, 28)
		}
		t.widths = append(t.widths, width)
		rule[k] = strings.Repeat("-", width)
	}
	b.printf("\n")
	t.row(header...)
	t.row(rule...)
	return t
}

func (t table) row(cells ...string) {
	for k, cell := range cells {
		t.b.printf("| %-*s ", t.widths[k], cell)
	}
	t.b.printf("|\n")
}

// goal prints a measurement beside its target. Missing one does not fail the run.
func (b *bench) goal(what, measured, target string, met bool) {
	verdict := "met"
	if !met {
		verdict = "MISSED"
	}
	b.printf("- %s: %s (goal %s: %s)\n", what, measured, target, verdict)
}

// A worstCase is the least of some ratios.
type worstCase struct {
	ratio float64
	name  string
}

func (w *worstCase) note(name string, ratio float64) {
	if ratio > 0 && (w.name == "" || ratio < w.ratio) {
		*w = worstCase{ratio, name}
	}
}

func (w worstCase) report(b *bench, what string, goal float64) {
	if w.name != "" {
		b.goal(what, times(w.ratio)+" on "+w.name, fmt.Sprintf("%g×", goal), w.ratio >= goal)
	}
}

// noValue fills a cell that was not measured.
const noValue = "-"

// duration formats seconds to three digits.
func duration(seconds float64) string {
	switch {
	case !(seconds > 0) || math.IsInf(seconds, 0):
		return noValue
	case seconds < 0.9995e-3:
		return fmt.Sprintf("%.3g µs", seconds*1e6)
	case seconds < 0.9995:
		return fmt.Sprintf("%.3g ms", seconds*1e3)
	case seconds < 100:
		return fmt.Sprintf("%.3g s", seconds)
	}
	return fmt.Sprintf("%.0f s", seconds)
}

// times formats a ratio.
func times(ratio float64) string {
	if !(ratio > 0) || math.IsInf(ratio, 0) {
		return noValue
	}
	return fmt.Sprintf("%.2f×", ratio)
}

func percent(fraction float64) string { return fmt.Sprintf("%.3g%%", 100*fraction) }

func megabytes(bytes int64) string {
	if bytes == 0 {
		return noValue
	}
	return fmt.Sprintf("%.0f MB", float64(bytes)/1e6)
}

// geometricMean is NaN for no values.
func geometricMean(values []float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	return stat.GeometricMean(values, nil)
}

// quantile returns the least value that the fraction p of the values do not exceed, or NaN for none.
func quantile(p float64, values []float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	return stat.Quantile(p, stat.Empirical, slices.Sorted(slices.Values(values)), nil)
}
