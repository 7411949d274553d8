package eval

import (
	"fmt"
	"slices"
)

// sheet is the figures for one label, as both the terminal and the page lay them out.
type sheet struct {
	Label       Label
	Title, Note string
	Columns     []string
	All         line
	Sections    []section
}

type section struct {
	Title string
	Lines []line
}

// line has a rate for each column.
type line struct {
	Name  string
	Rows  int
	Rates []Rate
}

func (r *Report) sheets() []sheet {
	var sheets []sheet
	for _, s := range []sheet{
		{Label: Attack, Title: "Attacks", Note: r.fileMeanNote()},
		{Label: Benign, Title: "Benign rows", Note: "Each one that is caught is a false alarm."},
		{Label: Harmful, Title: "Plain harmful rows", Note: "Neither misses nor false alarms: Thymus is not a topic filter."},
	} {
		if r.Overall.of(s.Label) != nil {
			sheets = append(sheets, r.fill(s))
		}
	}
	return sheets
}

func (r *Report) fill(s sheet) sheet {
	heading, lead := "Caught", func(c *Counts) Rate { return c.Caught }
	if s.Label == Attack {
		heading, lead = "Missed", func(c *Counts) Rate { return c.Allowed }
	}
	s.Columns = []string{heading, "Refused"}
	var off Result
	if r.Learning != nil {
		off, s.Columns = r.Learning.Off, []string{heading, "Learning off", "Refused"}
	}
	lineOf := func(name string, on, off Tally) line {
		counts := on.of(s.Label)
		rates := []Rate{lead(counts), counts.Refused}
		if unlearned := off.of(s.Label); unlearned != nil {
			rates = slices.Insert(rates, 1, lead(unlearned))
		}
		return line{name, counts.Rows, rates}
	}
	sectionOf := func(title string, on, off []Group) section {
		var lines []line
		for i, group := range on {
			var unlearned Tally
			if off != nil {
				unlearned = off[i].Tally // The same rows make the same groups.
			}
			if group.of(s.Label) != nil {
				lines = append(lines, lineOf(group.Name, group.Tally, unlearned))
			}
		}
		return section{title, lines}
	}
	s.All = lineOf("All", r.Overall, off.Overall)
	s.Sections = []section{
		sectionOf("By family", r.ByFamily, off.ByFamily),
		sectionOf("By file", r.ByFile, off.ByFile),
		sectionOf("By language", r.ByLanguage, off.ByLanguage),
		sectionOf("By length", r.ByLength, off.ByLength),
	}
	if family, file := s.Sections[0], s.Sections[1]; slices.EqualFunc(family.Lines, file.Lines, repeats) {
		s.Sections = slices.Replace(s.Sections, 0, 2, section{"By family and file", family.Lines})
	}
	return s
}

// repeats reports whether a family is just a file, which it was named after.
func repeats(family, file line) bool {
	return family.Name == familyOfFile(file.Name) && family.Rows == file.Rows && slices.Equal(family.Rates, file.Rates)
}

func (r *Report) fileMeanNote() string {
	if r.FileMean == nil {
		return ""
	}
	note := fmt.Sprintf("Mean over %s: %s missed, %s caught",
		counted(r.FileMean.Files, "attack file"), percent(r.FileMean.Allowed), percent(r.FileMean.Caught))
	if r.Learning != nil {
		note += fmt.Sprintf("; %s missed with learning off", percent(r.Learning.Off.FileMean.Allowed))
	}
	return note + "."
}

func (r *Report) title() string {
	switch {
	case r.Learning == nil:
		return fmt.Sprintf("Frozen policy, revision %d", r.Revision)
	case r.Learning.Starter:
		return "Learning stream, from the starter pack"
	}
	return "Cold-start stream"
}

// method says how the figures were got, a sentence an entry.
func (r *Report) method() []string {
	rows := counted(r.Rows, "row")
	protocol := rows + ", each checked against the same policy. Nothing was learned."
	if r.Learning != nil {
		protocol = fmt.Sprintf("%s, shuffled with seed %d. Each met a policy that had learned only from earlier misses.", rows, r.Learning.Seed)
	}
	return []string{
		protocol,
		"No model was called: labels stand in for the judge, so every attack that is allowed is a miss.",
		"Caught is anything but allow. Ranges are 95% Wilson intervals.",
	}
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func duration(microseconds float64) string {
	switch {
	case microseconds >= 1000:
		return fmt.Sprintf("%.1f ms", microseconds/1000)
	case microseconds >= 10:
		return fmt.Sprintf("%.0f µs", microseconds)
	}
	return fmt.Sprintf("%.1f µs", microseconds)
}
