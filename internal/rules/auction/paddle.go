package auction

// This file reads a paddle as people and spreadsheets write it. The referee knows only plain digits, and takes any other
// text for a name, so a client reads the text before it signs. The desk has the same reader, in paddle.js.
// Both are held to testdata/paddles.json.

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/baton/baton/internal/base/fault"
)

var (
	paddleSign = regexp.MustCompile(`^(?:paddle)? ?(?:#|no\.)? ?`)
	// A spreadsheet writes a long number as 1.23E+11.
	exponent = regexp.MustCompile(`^[0-9.,]+e[-+][0-9]+$`)
	// 2,000 is two thousand to some, and two with its decimals to others.
	twoPaddles = regexp.MustCompile(`^([1-9][0-9]{0,2})[.,]000$`)
	// Programs write paddle 41 as 41.0, and paddle 1001 as 1,001 or 1,001.00.
	wholeNumber = regexp.MustCompile(`^([0-9]+|[1-9][0-9]{0,2}(?:[ .,'’][0-9]{3})+)(?:[.,]0+)?$`)
	ungrouper   = strings.NewReplacer(" ", "", ".", "", ",", "", "'", "", "’", "")
)

// ReadBidder returns a paddle in plain digits, or a name as it is. It refuses a number that is not plainly one paddle.
func ReadBidder(text string) (string, error) {
	figures := paddleSign.ReplaceAllString(strings.Map(westernDigit, fold(text)), "")
	hasLetters := strings.ContainsFunc(figures, unicode.IsLetter) && !exponent.MatchString(figures)
	if hasLetters || !strings.ContainsFunc(figures, unicode.IsDigit) {
		return text, nil
	}
	if parts := twoPaddles.FindStringSubmatch(figures); parts != nil {
		return "", fault.Invalid.Errorf("%q could be paddle %s000 or paddle %[2]s; write it in digits alone", text, parts[1])
	}
	if parts := wholeNumber.FindStringSubmatch(figures); parts != nil {
		if digits := ungrouper.Replace(parts[1]); paddleIn(digits) != 0 {
			return digits, nil
		}
	}
	return "", fault.Invalid.Errorf("%.60q is neither a name nor a paddle, which is a whole number from 1 to %d; correct it", text, maxPaddle)
}

// ReadPaddle is ReadBidder for a place where no name will do.
func ReadPaddle(text string) (uint64, error) {
	bidder, err := ReadBidder(text)
	if err == nil && paddleIn(bidder) == 0 {
		err = fault.Invalid.Errorf("%q is not a paddle, which is a number; see `baton auction bidders`", text)
	}
	return paddleIn(bidder), err
}

func westernDigit(r rune) rune {
	switch {
	case '٠' <= r && r <= '٩': // Arabic
		return '0' + r - '٠'
	case '۰' <= r && r <= '۹': // Persian
		return '0' + r - '۰'
	}
	return r
}
