package cli

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/pflag"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/rules/catalogue"
)

// sheet is a spreadsheet, with what the flags say about reading it.
type sheet struct {
	path    string
	choices catalogue.Choices

	// These record which flags the command has, so that an error suggests no others.
	hasFlags, isCatalogue bool

	numberLots bool
}

// addFlags adds the flags for any spreadsheet. Example is a meaning that one of its columns has.
func (s *sheet) addFlags(flags *pflag.FlagSet, example string) {
	s.hasFlags = true
	flags.StringArrayVar(&s.choices.Columns, "column", nil,
		"read a column as `MEANING=HEADER`, such as "+example+"='Their header', or by its letter, or none; may be repeated")
	flags.StringVar(&s.choices.HiddenRows, "hidden-rows", "", "`skip|read` the rows that a workbook hides or filters out")
}

func (s *sheet) addCatalogueFlags(flags *pflag.FlagSet) {
	s.isCatalogue = true
	flags.StringVar(&s.path, "lots", "", "catalogue `FILE`")
	flags.BoolVar(&s.numberLots, "number-lots", false, "number the catalogue's lots in its order, after any that the auction has")
	s.addFlags(flags, "start")
}

// readSheet reads a spreadsheet's rows. With no path there are none.
func readSheet[Row any](a *app, s sheet, money baton.Currency, read func([]byte, catalogue.Money, catalogue.Choices) ([]Row, catalogue.Reading, error)) ([]Row, error) {
	if s.path == "" {
		return nil, s.checkUnused()
	}
	data, err := os.ReadFile(s.path)
	if err != nil {
		return nil, fault.Invalid.Errorf("cannot read the spreadsheet: %w", err)
	}
	rows, reading, err := read(data, catalogue.Money(money), s.choices)
	if err != nil {
		return nil, fault.CodeOf(err).Errorf("%s: %s", s.path, harmless(err.Error()+s.advice(reading)))
	}
	for _, note := range reading.Notes {
		a.notify("%s: %s", s.path, harmless(note))
	}
	return rows, nil
}

// checkUnused refuses flags for a catalogue when there is none.
func (s sheet) checkUnused() error {
	if len(s.choices.Columns) > 0 || s.choices.HiddenRows != "" || s.numberLots {
		return fault.Usage.Errorf("--column, --hidden-rows and --number-lots are for a catalogue; name it with --lots FILE")
	}
	return nil
}

// advice shows how the columns were read, and the flags that settle what is open.
func (s sheet) advice(reading catalogue.Reading) string {
	var text strings.Builder
	if len(reading.Open) > 0 {
		text.WriteString("\n")
		table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
		fmt.Fprint(table, "\n  COLUMN\tHEADER\tFIRST VALUE\tREAD AS")
		for _, c := range reading.Columns {
			meaning := c.Meaning
			if meaning == "" {
				meaning = "(not read)"
			}
			fmt.Fprintf(table, "\n  %s\t%s\t%s\t%s", c.Letters, c.Header, c.Sample, meaning)
		}
		_ = table.Flush() // a Builder takes all
		text.WriteString("\n")
	}
	if !s.hasFlags {
		for _, meaning := range reading.Open {
			fmt.Fprintf(&text, "\nGive one column the header %q.", meaning)
		}
		return text.String()
	}
	for _, meaning := range reading.Open {
		fmt.Fprintf(&text, "\nAdd --column %s='Their header' (or its letter)", meaning)
		switch {
		case s.isCatalogue && meaning == "lot":
			text.WriteString(", or --number-lots to have the lots numbered")
		case s.isCatalogue:
			fmt.Fprintf(&text, ", or --column %s=none if the sheet has none", meaning)
		}
		text.WriteString(".")
	}
	if reading.HiddenRows > 0 && s.choices.HiddenRows == "" {
		text.WriteString("\nAdd --hidden-rows skip or --hidden-rows read, for the rows that the sheet hides.")
	}
	return text.String()
}

// nextLotNumber returns the number after the highest that a lot of the auction starts with, so 28 after 27A.
func nextLotNumber(ctx context.Context, auction *baton.Auction) (uint64, error) {
	var highest uint64
	for lot, err := range auction.Lots(ctx) {
		if err != nil {
			return 0, err
		}
		rest := strings.TrimLeft(lot.ID, "0123456789")
		if number, err := strconv.ParseUint(strings.TrimSuffix(lot.ID, rest), 10, 63); err == nil {
			highest = max(highest, number)
		}
	}
	return highest + 1, nil
}
