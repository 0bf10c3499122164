package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// table has a column for each contender. A figure that could not be taken is NaN.
type table struct {
	title   string
	columns []string
	// baseline is the column that the others are given as ratios to.
	baseline int
	rows     []row
}

const noBaseline = -1

type row struct {
	label  string
	values []float64
}

func (t *table) add(label string, values []float64) {
	t.rows = append(t.rows, row{label, values})
}

// withMean adds the geometric mean of the rows so far. A column that lacks a figure has none.
func (t *table) withMean() *table {
	means := make([]float64, len(t.columns))
	for i := range means {
		means[i] = t.mean(i)
	}
	t.add("Geometric mean", means)
	return t
}

func (t *table) mean(column int) float64 {
	sum := 0.0
	for _, r := range t.rows {
		sum += math.Log(r.values[column])
	}
	return math.Exp(sum / float64(len(t.rows)))
}

func (t *table) cell(r row, column int) string {
	value := r.values[column]
	if math.IsNaN(value) {
		return "failed"
	}
	// Three significant digits after rounding, down to thousandths.
	decimals := 3
	for limit := 0.9995; decimals > 0 && math.Abs(value) >= limit; limit *= 10 {
		decimals--
	}
	text := strconv.FormatFloat(value, 'f', decimals, 64)
	if t.baseline != noBaseline && column != t.baseline && r.values[t.baseline] > 0 {
		text += fmt.Sprintf(" (%.2f×)", value/r.values[t.baseline])
	}
	return text
}

// markdown pads the cells, so that the table also reads well on a terminal.
func (t *table) markdown() string {
	lines := [][]string{append([]string{""}, t.columns...)}
	for _, r := range t.rows {
		line := []string{r.label}
		for i := range t.columns {
			line = append(line, t.cell(r, i))
		}
		lines = append(lines, line)
	}
	widths := make([]int, len(lines[0]))
	for _, line := range lines {
		for i, cell := range line {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}

	var out strings.Builder
	fmt.Fprintf(&out, "### %s\n\n", t.title)
	for n, line := range lines {
		fmt.Fprintf(&out, "| %-*s |", widths[0], line[0])
		for i, cell := range line[1:] {
			fmt.Fprintf(&out, " %*s |", widths[i+1], cell)
		}
		if n == 0 {
			fmt.Fprintf(&out, "\n|%s|", strings.Repeat("-", widths[0]+2))
			for _, width := range widths[1:] {
				fmt.Fprintf(&out, "%s:|", strings.Repeat("-", width+1))
			}
		}
		out.WriteString("\n")
	}
	return out.String()
}

// addProcess adds the rows for what whole processes took.
func (t *table) addProcess(samples []*sample) {
	t.add("CPU seconds", figures(samples, cpu, 1))
	t.add("Wall-clock seconds", figures(samples, wall, 1))
	t.add("Peak memory, MB", figures(samples, peak, megabyte))
}
