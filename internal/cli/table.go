package cli

import (
	"fmt"
	"text/tabwriter"
)

// row is one line of a listing: its cells, separated by tabs, and its form under --json.
type row struct {
	cells  string
	object any
}

// printTable prints rows in columns under a header, or with --json as one object each. No rows print nothing.
func (a *app) printTable(header string, rows []row) error {
	if a.json || len(rows) == 0 {
		for _, r := range rows {
			if err := a.print("", r.object); err != nil {
				return err
			}
		}
		return nil
	}
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, header)
	for _, r := range rows {
		fmt.Fprintln(table, r.cells)
	}
	return table.Flush()
}
