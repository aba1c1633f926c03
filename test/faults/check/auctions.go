package check

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/baton/baton"
	"github.com/baton/baton/test/faults/history"
)

// line is a step or a result of an exported record.
type line struct {
	Step                                              uint64
	Kind, Signer, Lot, Amount, Outcome, Status, Price string
	Paddle                                            uint64
}

// record is an exported auction, with what clients saw of it.
type record struct {
	history.Event
	steps   map[uint64]line
	results map[string]line
	seen    []history.Event
}

var dollars = baton.Currency{Code: "USD", Decimals: 2}

// eachRecord judges the auctions that have been exported.
func eachRecord(events []history.Event, judge func(record) error) error {
	seen := map[string][]history.Event{}
	for _, e := range events {
		if e.Kind == history.Bid || e.Kind == history.Result {
			seen[e.Name] = append(seen[e.Name], e)
		}
	}
	for _, e := range events {
		if e.Kind != history.Exported {
			continue
		}
		r := record{e, map[uint64]line{}, map[string]line{}, seen[e.Name]}
		err := r.parse()
		if err == nil {
			err = judge(r)
		}
		if err != nil {
			return fmt.Errorf("the auction %s: %w", e.Name, err)
		}
	}
	return nil
}

func (r record) parse() error {
	for lines := json.NewDecoder(strings.NewReader(r.Record)); ; {
		var l line
		switch err := lines.Decode(&l); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case l.Kind == "result":
			r.results[l.Lot] = l
		default:
			r.steps[l.Step] = l
		}
	}
}

func (r record) verify(receipts ...[]byte) error {
	_, err := baton.VerifyAuction(strings.NewReader(r.Record), r.Text, receipts...)
	return err
}

// results checks that a replay of each record gives its results, and that bidders were shown the same.
func results(events []history.Event) error {
	return eachRecord(events, func(r record) error {
		for _, e := range r.seen {
			l := r.results[e.Lot]
			if e.Kind == history.Result && (l.Status != e.Text || l.Paddle != e.Number || (e.Amount != 0 && l.Price != dollars.Format(e.Amount))) {
				return fmt.Errorf("%s saw lot %s end as %s to paddle %d for %s, and the record has %+v", e.Client, e.Lot, e.Text, e.Number, dollars.Format(e.Amount), l)
			}
		}
		return r.verify()
	})
}

// receipts checks that each bid got one answer however often it was sent, and that the record has it.
func receipts(events []history.Event) error {
	return eachRecord(events, func(r record) error {
		var all [][]byte
		first := map[string]history.Event{}
		for _, e := range r.seen {
			if e.Kind != history.Bid {
				continue
			}
			if before, again := first[e.ID]; again && (before.Number != e.Number || before.Text != e.Text) {
				return fmt.Errorf("the bid %s was answered as step %d, %s, and then as step %d, %s", e.ID, before.Number, before.Text, e.Number, e.Text)
			}
			if first[e.ID] = e; e.Number == 0 && e.Text == string(baton.BidRefused) {
				continue
			}
			if l := r.steps[e.Number]; l.Signer != e.Client || l.Lot != e.Lot || l.Amount != dollars.Format(e.Amount) || l.Outcome != e.Text {
				return fmt.Errorf("the bid %s was answered as step %d, %s, and the record has %+v there", e.ID, e.Number, e.Text, l)
			}
			all = append(all, e.Receipt)
		}
		return r.verify(all...)
	})
}
