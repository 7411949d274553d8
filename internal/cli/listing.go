package cli

import (
	"fmt"
	"text/tabwriter"
)

// newTable starts a table on standard output. Cells end with a tab.
func newTable(r *run, heading string) *tabwriter.Writer {
	table := tabwriter.NewWriter(r.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, heading)
	return table
}

// writeLines prints a JSON object for each item.
func writeLines[T any](r *run, items []T) error {
	for _, item := range items {
		if err := writeJSON(r.out, item); err != nil {
			return err
		}
	}
	return nil
}
