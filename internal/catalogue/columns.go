package catalogue

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// column is one meaning that a header can have.
type column struct {
	names []string // folded; the first is the one that messages use
	vague []string // count only when no header has one of names
	money bool
}

func named(names, vague string, money bool) *column {
	return &column{names: strings.Fields(names), vague: strings.Fields(vague), money: money}
}

var (
	lotColumn         = named("lot lotnum lotnumber lotno lotnr", "lotid id no nr number itemno itemnumber itemnum itemid", false)
	titleColumn       = named("title lottitle", "name item itemname itemtitle lotname", false)
	descriptionColumn = named("description lotdescription itemdescription", "desc details", false)
	lowColumn         = named("lowest lowestimate estimatelow estlow", "low minestimate", true)
	highColumn        = named("highest highestimate estimatehigh esthigh", "high maxestimate", true)
	startColumn       = named("start startprice startingprice startbid startingbid openingbid openingprice", "opening openbid minimumbid minbid ceiling price", true)
	reserveColumn     = named("reserve reserveprice", "reserveamount", true)
	buyNowColumn      = named("buynow buynowprice buyitnow buyitnowprice", "buyout buyoutprice", true)
	currencyColumn    = named("currency", "", false)
	bidderColumn      = named("bidder", "paddle paddleno paddlenum paddlenumber bidderid bidderno biddernumber biddername buyer name", false)
	amountColumn      = named("amount bidamount", "bid maxbid maximumbid maximum max price", true)
	fromColumn        = named("from", "fromamount fromprice price amount currentbid min", true)
	stepColumn        = named("step increment bidincrement", "", true)

	imageHeader = regexp.MustCompile(`^(image|picture|photo|img)s?(file|filename|url)?[0-9]*$`)
)

// layout is the columns of one kind of file.
type layout struct {
	what           string
	limit          int
	need, optional []*column
	example        string
}

var (
	lotsLayout = layout{
		what: "lots", limit: MaxLots, example: "Lot, Title, StartPrice", need: []*column{lotColumn},
		optional: []*column{titleColumn, descriptionColumn, lowColumn, highColumn, startColumn, reserveColumn, buyNowColumn, currencyColumn},
	}
	bidsLayout = layout{
		what: "bids", limit: MaxBids, example: "Lot, Bidder, Amount",
		need: []*column{lotColumn, bidderColumn, amountColumn}, optional: []*column{currencyColumn},
	}
	stepsLayout = layout{what: "steps", limit: MaxSteps, example: "From, Step", need: []*column{fromColumn, stepColumn}}
)

func (l *layout) columns() []*column { return slices.Concat(l.need, l.optional) }

// heading is a header cell taken apart: "Start price (€)" is startprice, with the note €.
type heading struct {
	name  string
	notes []string
}

var bracketed = regexp.MustCompile(`[(\[][^)\]]*[)\]]`)

func parseHeading(text string) (h heading) {
	const longest = 100
	if len(text) > longest {
		return h
	}
	words := func(s string) []string {
		return strings.FieldsFunc(s, func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.Is(unicode.Sc, r)
		})
	}
	h.notes = words(strings.Join(bracketed.FindAllString(text, -1), " "))
	name := words(bracketed.ReplaceAllString(text, " "))
	if last := len(name) - 1; last > 0 && isCurrency(name[last]) {
		h.notes, name = append(h.notes, name[last]), name[:last]
		if last > 1 && strings.EqualFold(name[last-1], "in") {
			name = name[:last-1]
		}
	}
	h.name = strings.ToLower(strings.Join(name, ""))
	return h
}

func headings(r row) []heading {
	all := make([]heading, len(r.cells))
	for i, c := range r.cells {
		all[i] = parseHeading(c.text)
	}
	return all
}

// find returns the places that name c best. Vague names rank in the order of their list.
func (c *column) find(header []heading) (places []int) {
	for i, h := range header {
		if slices.Contains(c.names, h.name) {
			places = append(places, i)
		}
	}
	for _, name := range c.vague {
		if len(places) > 0 {
			break
		}
		for i, h := range header {
			if h.name == name {
				places = append(places, i)
			}
		}
	}
	return places
}

// score counts the columns that r names, and returns one that it needs and lacks.
func (l *layout) score(r row) (score int, missing *column) {
	header := headings(r)
	for i, c := range l.columns() {
		if len(c.find(header)) > 0 {
			score++
		} else if i < len(l.need) && missing == nil {
			missing = c
		}
	}
	return score, missing
}
