package eval

import (
	"embed"
	"fmt"
	"html/template"
	"io"
)

//go:embed *.html page.css
var pageFiles embed.FS

// page is what page.html shows.
type page struct {
	*Report
	Title    string
	Method   []string
	Figures  []figure
	Sheets   []sheet
	Overall  *chart
	Families []chart
	// ShortFamilies counts those with a single round, which makes no curve.
	ShortFamilies int
	TradeOff      *chart
}

// WriteHTML writes the report as one page, with no scripts and nothing to fetch.
func (r *Report) WriteHTML(w io.Writer) error {
	p := page{Report: r, Title: r.title(), Method: r.method(), Figures: r.figures(), Sheets: r.sheets(), TradeOff: r.tradeOffChart()}
	if r.Learning != nil && len(r.Learning.Rounds) > 0 {
		overall := learningChart("All attacks", worthShowing(r.Learning.Rounds), 25)
		overall.XAxis = "Round"
		p.Overall = &overall
		for _, family := range r.Learning.ByFamily {
			if rounds := worthShowing(family.Rounds); len(rounds) == 1 {
				p.ShortFamilies++
			} else {
				p.Families = append(p.Families, learningChart(family.Name, rounds, 50))
			}
		}
	}
	return writePage(w, "page.html", p)
}

func writePage(w io.Writer, name string, content any) error {
	t, err := template.New(name).Funcs(template.FuncMap{"counted": counted}).ParseFS(pageFiles, name, "frame.html", "page.css")
	if err != nil {
		return fmt.Errorf("read the report's template: %w", err)
	}
	return t.Execute(w, content)
}
