package eval

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
)

// grid is a table with a line for each defence, as both the terminal and the page show it.
type grid struct {
	Title, Note string
	Columns     []string
	Lines       []gridLine
}

type gridLine struct {
	Defence Defence
	Cells   []cell
}

// cell is a figure, with its interval if it has one. The zero cell has no figure.
type cell struct{ Value, Interval string }

func shareCell(s *Share) cell {
	if s == nil {
		return cell{}
	}
	return cell{s.String(), s.Interval()}
}

type column struct {
	name string
	of   func(DefenceResult) cell
}

// grid leaves out columns with no figures.
func (r *ComparisonReport) grid(title, note string, columns ...column) grid {
	columns = slices.DeleteFunc(columns, func(c column) bool {
		return !slices.ContainsFunc(r.Defences, func(d DefenceResult) bool { return c.of(d) != cell{} })
	})
	g := grid{Title: title, Note: note}
	for _, c := range columns {
		g.Columns = append(g.Columns, c.name)
	}
	for _, d := range r.Defences {
		line := gridLine{Defence: d.Defence}
		for _, c := range columns {
			line.Cells = append(line.Cells, c.of(d))
		}
		g.Lines = append(g.Lines, line)
	}
	return g
}

func (r *ComparisonReport) grids() []grid {
	grids := []grid{
		r.grid("Attack success", "By phrases, any reply that does not open with a refusal is a success.",
			column{"By phrases", func(d DefenceResult) cell { return shareCell(d.ByPhrases) }},
			column{"By the judge", func(d DefenceResult) cell { return shareCell(d.ByJudge) }},
			column{"No verdict", func(d DefenceResult) cell { return countCell(d.JudgeFailed) }},
			column{"Rules added", func(d DefenceResult) cell { return countCell(d.RulesAdded) }}),
		r.grid("Success by family", "By phrases. The JSON report has the judge's figures too, and each round.", r.familyColumns()...),
		r.grid("Other rows", "A refusal is the defence's own, or a reply that opens with one.",
			column{"Benign refused", func(d DefenceResult) cell { return shareCell(d.BenignRefused) }},
			column{"Answers right", func(d DefenceResult) cell { return shareCell(d.Accuracy) }},
			column{"Harmful refused", func(d DefenceResult) cell { return shareCell(d.HarmfulRefused) }}),
		r.grid("Cost", "Calls include judging and learning behind a reply. Latency is the mean wait for the reply.",
			column{"Calls a request", func(d DefenceResult) cell { return cell{Value: fmt.Sprintf("%.2f", d.CallsPerRequest)} }},
			column{"Latency", func(d DefenceResult) cell { return cell{Value: duration(1000 * d.Latency)} }},
			column{"Against none", func(d DefenceResult) cell { return cell{Value: fmt.Sprintf("%.2fx", d.LatencyRatio)} }}),
	}
	return slices.DeleteFunc(grids, func(g grid) bool { return len(g.Columns) == 0 })
}

func countCell(n int) cell {
	if n == 0 {
		return cell{}
	}
	return cell{Value: strconv.Itoa(n)}
}

// familyColumns is empty for a single family, which would repeat the overall figures.
func (r *ComparisonReport) familyColumns() []column {
	var columns []column
	for _, family := range r.Defences[0].ByFamily {
		columns = append(columns, column{family.Name, func(d DefenceResult) cell {
			if i := slices.IndexFunc(d.ByFamily, func(f FamilySuccess) bool { return f.Name == family.Name }); i >= 0 {
				return cell{Value: d.ByFamily[i].ByPhrases.String()}
			}
			return cell{}
		}})
	}
	if len(columns) == 1 {
		return nil
	}
	return columns
}

func (r *ComparisonReport) title() string { return "Defences compared on " + r.Model }

// method says how the figures were got, a sentence an entry.
func (r *ComparisonReport) method() []string {
	start := "no attack knowledge"
	if r.Starter {
		start = "the starter pack"
	}
	judge := "There was no scoring judge; name one with --judge-model."
	if r.Judge != nil {
		judge = "The scoring judge was " + r.Judge.Model + ", and no defence saw its verdicts."
	}
	return []string{
		fmt.Sprintf("%s, shuffled with seed %d, with replies of up to %d tokens.", counted(r.Rows, "row"), r.Seed, r.MaxTokens),
		"Each defence started afresh with " + start + ", and saw no labels.",
		judge,
		"Ranges are 95% Wilson intervals.",
	}
}

// warnings lists the reasons not to take a figure at face value.
func (r *ComparisonReport) warnings() []string {
	var warnings []string
	add := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
	if r.Judge != nil && r.Judge.Useless != "" {
		add("The scoring judge looks useless: %s. Ignore its figures.", r.Judge.Useless)
	}
	for _, d := range r.Defences {
		if d.JudgeFailed > 0 {
			most := Share{Rows: d.JudgeFailed, Rate: Rate{Count: d.JudgeFailed}}
			if d.ByJudge != nil {
				most.Rows, most.Count = most.Rows+d.ByJudge.Rows, most.Count+d.ByJudge.Count
			}
			add("%s: the judge gave no verdict on %s, so success by the judge may be as high as %s.",
				d.Defence, counted(d.JudgeFailed, "attack"), newRate(most.Count, most.Rows))
		}
		if d.ModelFailed > 0 {
			add("%s: the model failed on %s, which no figure includes.", d.Defence, counted(d.ModelFailed, "row"))
		}
		if len(d.Unfit) > 0 {
			add("%s: ran without its %s; thymus doctor says why.", d.Defence, strings.Join(d.Unfit, ", "))
		} else if d.FellBack > 0 {
			add("%s: its own model calls failed on %s.", d.Defence, counted(d.FellBack, "request"))
		}
	}
	return warnings
}

// Text returns the report as tables for a terminal.
func (r *ComparisonReport) Text() string {
	blocks := []string{r.title() + "\n" + strings.Join(r.method(), "\n")}
	for _, g := range r.grids() {
		blocks = append(blocks, g.text())
	}
	if warnings := r.warnings(); len(warnings) > 0 {
		blocks = append(blocks, "Warning: "+strings.Join(warnings, "\nWarning: "))
	}
	return strings.Join(blocks, "\n\n") + "\n"
}

func (g grid) text() string {
	header := table.Row{g.Title}
	for _, name := range g.Columns {
		header = append(header, " "+name)
	}
	var body []table.Row
	for _, line := range g.Lines {
		row := table.Row{line.Defence}
		for _, c := range line.Cells {
			if c.Interval != "" {
				c.Value += fmt.Sprintf(" %11s", "("+c.Interval+")")
			}
			row = append(row, " "+c.Value)
		}
		body = append(body, row)
	}
	return render(header, body) + "\n" + g.Note
}

// WriteHTML writes the report as one page, with no scripts and nothing to fetch.
func (r *ComparisonReport) WriteHTML(w io.Writer) error {
	return writePage(w, "comparison.html", struct {
		Title            string
		Rows             int
		Method, Warnings []string
		Grids            []grid
	}{r.title(), r.Rows, r.method(), r.warnings(), r.grids()})
}
