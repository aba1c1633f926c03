package auction

// This file has the terms of checkout: the buyer's premium, the tax, and how to pay.

import (
	"cmp"
	"math/bits"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

const (
	// whole is 100%. Rates count millionths, so a percentage may have four decimals.
	whole           = 1_000_000
	percentDecimals = 4
	maxInstructions = 1 << 10
	maxPaymentLink  = 1 << 10
)

var percentage = regexp.MustCompile(`^([0-9]{1,3})(?:[.,]([0-9]{1,4}))?\s*%?$`)

// ParsePercent reads a percentage, such as 12.5 or 8,875%, as millionths.
func ParsePercent(text string) (uint32, error) {
	if parts := percentage.FindStringSubmatch(strings.TrimSpace(text)); parts != nil {
		padding := strings.Repeat("0", percentDecimals-len(parts[2]))
		if rate, err := strconv.ParseUint(parts[1]+parts[2]+padding, 10, 32); err == nil && rate <= whole {
			return uint32(rate), nil
		}
	}
	return 0, fault.Invalid.Errorf("%.40q is not a percentage; write one from 0 to 100, such as 12.5, with at most %d decimals", text, percentDecimals)
}

// FormatPercent writes a rate as in 12.5%.
func FormatPercent(rate uint32) string {
	digits := strings.TrimRight(Format(int64(rate), percentDecimals), "0")
	return strings.TrimSuffix(digits, ".") + "%"
}

// share returns a rate's part of an amount, to the nearest minor unit. A half rounds up.
func share(amount int64, rate uint32) int64 {
	high, low := bits.Mul64(uint64(amount), uint64(rate)) // the product may need more than 64 bits
	quotient, remainder := bits.Div64(high, low, whole)
	if 2*remainder >= whole {
		quotient++
	}
	return int64(quotient)
}

// CheckCheckout returns an error unless an auction of that kind could have these terms of checkout.
func CheckCheckout(kind proto.AuctionTerms_Kind, c *proto.AuctionCheckout) error {
	switch {
	case kind == proto.AuctionTerms_REVERSE:
		return errNoBills()
	case c.Premium > whole || c.Tax > whole:
		return fault.Invalid.Errorf("the premium and the tax must each be from 0 to 100%%")
	}
	return cmp.Or(checkText("the text on how to pay", c.Instructions, maxInstructions), checkPaymentLink(c.Link))
}

// checkPaymentLink allows only what is safe to follow from a page.
func checkPaymentLink(link string) error {
	if link == "" {
		return nil
	}
	parsed, err := url.Parse(link)
	if err != nil || parsed.Scheme != "https" || parsed.Host == "" || strings.Contains(link, " ") {
		return fault.Invalid.Errorf("the payment link %.80q must be a whole address that starts with https://; copy it from your browser", link)
	}
	return checkText("the payment link", link, maxPaymentLink)
}

func errNoBills() error {
	return fault.Invalid.Errorf("the winners of a reverse auction are paid, so it has no checkout; see its results")
}

func (s *sale) setCheckout(c *proto.AuctionCheckout) error {
	if err := CheckCheckout(s.terms().Kind, c); err != nil {
		return err
	}
	if agreed := s.Info.Checkout.GetPremium(); c.Premium > agreed && s.hasBids() {
		return fault.Conflict.Errorf("bids have been made under a buyer's premium of %s, so it cannot be raised; keep it, or lower it", FormatPercent(agreed))
	}
	s.Info.Checkout = &proto.AuctionCheckout{Premium: c.Premium, Tax: c.Tax, Instructions: c.Instructions, Link: c.Link}
	s.become(s.Info.State, proto.AuctionEvent_CHECKOUT)
	return nil
}

// hasBids reports whether any bid stands.
func (v view) hasBids() bool { return kv.Any(v.r, v.part(amountsPart), v.part(amountsPart).End()) }
