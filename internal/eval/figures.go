package eval

import (
	"fmt"
	"strconv"
)

// figure is one headline of a report.
type figure struct {
	Name, Value string
	Details     []string
}

func (r *Report) figures() []figure {
	var figures []figure
	if attack := r.Overall.Attack; attack != nil {
		comparison := attack.Caught.String() + " caught"
		if r.Learning != nil {
			comparison = r.Learning.Off.Overall.Attack.Allowed.String() + " with learning off"
		}
		figures = append(figures, rateFigure("Attacks missed", attack.Allowed, attack.Rows, comparison))
	}
	if benign := r.Overall.Benign; benign != nil {
		figures = append(figures, rateFigure("False alarms", benign.Caught, benign.Rows, benign.Refused.String()+" refused"))
	}
	if l := r.Learning; l != nil {
		figures = append(figures, figure{"Rules added", strconv.Itoa(l.RulesAdded), []string{counted(l.Rollbacks, "rollback")}})
	}
	return append(figures,
		figure{"Median check", duration(r.Latency.Median), []string{"p99 " + duration(r.Latency.P99), duration(r.Latency.PerKB) + " per KB"}},
		figure{"Model calls", strconv.Itoa(r.ModelCalls), []string{"no model was used"}},
	)
}

func rateFigure(name string, rate Rate, rows int, comparison string) figure {
	return figure{name, rate.String(), []string{fmt.Sprintf("%d of %d", rate.Count, rows), "range " + rate.Interval() + "%", comparison}}
}
