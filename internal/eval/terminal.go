package eval

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
)

const (
	nameWidth = 32
	// shownRounds is how many rounds fit across a terminal, besides the last.
	shownRounds = 5
)

// Text returns the report as tables for a terminal.
func (r *Report) Text() string {
	blocks := []string{r.title() + "\n" + strings.Join(r.method(), "\n")}
	for _, s := range r.sheets() {
		blocks = append(blocks, s.text())
	}
	if r.Learning != nil && len(r.Learning.Rounds) > 0 {
		blocks = append(blocks, r.Learning.text())
	}
	return strings.Join(append(blocks, r.summary()), "\n\n") + "\n"
}

func (s sheet) text() string {
	header := table.Row{s.Title, "Rows", s.Columns[0], "", ""}
	for _, column := range s.Columns[1:] {
		header = append(header, column, "")
	}
	body := []table.Row{s.All.cells("")}
	for _, section := range s.Sections {
		body = append(body, table.Row{section.Title})
		for _, l := range section.Lines {
			body = append(body, l.cells("  "))
		}
	}
	return render(header, body) + "\n" + s.Note
}

func (l line) cells(indent string) table.Row {
	row := table.Row{indent + l.Name, l.Rows, l.Rates[0].Count}
	for _, rate := range l.Rates {
		row = append(row, " "+rate.String(), "("+rate.Interval()+")")
	}
	return row
}

func (l *Learning) text() string {
	shown := min(len(worthShowing(l.Rounds)), shownRounds)
	header := table.Row{"Missed by round, % on / off"}
	for i := range shown {
		header = append(header, i+1)
	}
	header = append(header, "Last", "Rounds")
	cell := func(round Round) string {
		return fmt.Sprintf(" %.0f / %3.0f", round.MissedOn.Percent, round.MissedOff.Percent)
	}
	var body []table.Row
	for i, curve := range slices.Concat([]Curve{{"All", l.Rounds}}, l.ByFamily) {
		curve.Rounds = worthShowing(curve.Rounds)
		row := table.Row{strings.Repeat("  ", min(i, 1)) + curve.Name}
		for n := range shown {
			if row = append(row, ""); n < len(curve.Rounds) {
				row[n+1] = cell(curve.Rounds[n])
			}
		}
		body = append(body, append(row, cell(curve.Rounds[len(curve.Rounds)-1]), len(curve.Rounds)))
	}
	return render(header, body) + fmt.Sprintf("\nA round is %s; a last one of under half that is left out. --json has every round.", counted(l.Round, "attack"))
}

// summary comes last, where a terminal leaves it in view.
func (r *Report) summary() string {
	var lines []string
	for _, f := range r.figures() {
		lines = append(lines, fmt.Sprintf("%-15s %8s   %s", f.Name, f.Value, strings.Join(f.Details, ", ")))
	}
	if len(r.Thresholds) > 0 {
		lines = append(lines, "")
	}
	for _, v := range r.Thresholds {
		mark := "FAIL"
		if v.Passed {
			mark = "pass"
		}
		lines = append(lines, mark+"  "+v.String())
	}
	return strings.Join(lines, "\n")
}

// render lays out names on the left, and figures to the right.
func render(header table.Row, body []table.Row) string {
	t := table.NewWriter()
	t.SetStyle(table.StyleLight)
	t.Style().Options = table.Options{SeparateHeader: true}
	t.Style().Format.Header = text.FormatDefault
	t.Style().Box.PaddingLeft, t.Style().Box.PaddingRight = "", " "
	t.SuppressTrailingSpaces()
	columns := []table.ColumnConfig{{Number: 1, WidthMax: nameWidth, WidthMaxEnforcer: text.WrapText}}
	for i := range header[1:] {
		columns = append(columns, table.ColumnConfig{Number: i + 2, Align: text.AlignRight, AlignHeader: text.AlignRight})
	}
	t.SetColumnConfigs(columns)
	t.AppendHeader(header)
	t.AppendRows(body)
	return t.Render()
}
