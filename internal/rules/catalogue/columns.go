package catalogue

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// column is one meaning that a header can have. Its words are folded, as by parseHeading.
type column struct {
	meaning string // as users choose it
	names   []string
	vague   []string // count only when no header has one of names, the earliest first
	money   bool

	// For the columns whose absence is doubted.
	noun string
	hint *regexp.Regexp // matches a header that suggests the meaning
	weak string         // the vague name that is doubted beside such a header
}

var (
	lotColumn = &column{
		meaning: "lot",
		names:   strings.Fields("lot lotnum lotnumber lotno lotnr"),
		vague: strings.Fields(`lotid itemno itemnumber itemnum itemnr itemid catalogno catalognumber catalogueno cataloguenumber catno
			auctionitemno packageno packagenumber basketno basketnumber tagno tagnumber id no nr number`),
	}
	titleColumn = &column{
		meaning: "title",
		names:   strings.Fields("title lottitle"),
		vague:   strings.Fields("itemtitle itemname lotname packagename basketname auctionitem itemdonated donateditem name item"),
		noun:    "title",
		hint:    regexp.MustCompile(`title|^item$`),
		weak:    "name",
	}
	descriptionColumn = &column{
		meaning: "description",
		names:   strings.Fields("description lotdescription itemdescription"),
		vague:   strings.Fields("desc details longdescription fulldescription itemdetails"),
	}
	lowColumn = &column{
		meaning: "low-estimate",
		money:   true,
		names:   strings.Fields("lowest lowestimate estimatelow estlow"),
		vague:   strings.Fields("low minestimate"),
	}
	highColumn = &column{
		meaning: "high-estimate",
		money:   true,
		names:   strings.Fields("highest highestimate estimatehigh esthigh"),
		vague:   strings.Fields("high maxestimate"),
	}
	startColumn = &column{
		meaning: "start",
		money:   true,
		names:   strings.Fields("start startprice startingprice startbid startingbid openingbid openingprice"),
		vague:   strings.Fields("opening openbid starting startingamount minimumbid minbid minimumstartingbid minimumopeningbid ceiling price"),
		noun:    "start price",
		hint:    regexp.MustCompile(`start|open|min|bid`),
		weak:    "price",
	}
	reserveColumn = &column{
		meaning: "reserve",
		money:   true,
		names:   strings.Fields("reserve reserveprice"),
		vague:   strings.Fields("reserveamount reservebid"),
		noun:    "reserve",
		hint:    regexp.MustCompile(`r[eé]serv`),
	}
	buyNowColumn = &column{
		meaning: "buy-now",
		money:   true,
		names:   strings.Fields("buynow buynowprice buyitnow buyitnowprice"),
		vague:   strings.Fields("buyout buyoutprice"),
		noun:    "buy-now price",
		hint:    regexp.MustCompile(`(buy|win|own)(it)?now|buyout|instant|guaranteed`),
	}
	// Its cells are lists, which must not decide the file's decimal mark, so it does not count as money.
	pledgesColumn  = &column{meaning: "pledges", names: strings.Fields("pledges pledgeamounts pledgelevels givinglevels")}
	currencyColumn = &column{meaning: "currency", names: []string{"currency"}}
	bidderColumn   = &column{
		meaning: "bidder",
		names:   []string{"bidder"},
		vague:   strings.Fields("paddle paddleno paddlenum paddlenumber bidderid bidderno biddernumber buyerno biddername buyer name"),
	}
	amountColumn = &column{
		meaning: "amount",
		money:   true,
		names:   strings.Fields("amount bidamount"),
		vague:   strings.Fields("bid maxbid maximumbid maximum max price"),
	}
	fromColumn = &column{
		meaning: "from",
		money:   true,
		names:   []string{"from"},
		vague:   strings.Fields("fromamount fromprice price amount currentbid min"),
	}
	stepColumn = &column{meaning: "step", money: true, names: strings.Fields("step increment bidincrement")}

	imageHeader = regexp.MustCompile(`^(image|picture|photo|img)s?(file|filename|url|no)?[0-9]*$`)
)

// layout is the columns of one kind of file.
type layout struct {
	what           string
	limit          int
	need, optional []*column
	example        string

	// Set by choose.
	choices Choices
	chosen  map[*column]string
}

var (
	lotsLayout = layout{
		what:     "lots",
		limit:    MaxLots,
		example:  "Lot, Title, StartPrice",
		need:     []*column{lotColumn},
		optional: []*column{titleColumn, descriptionColumn, lowColumn, highColumn, startColumn, reserveColumn, buyNowColumn, pledgesColumn, currencyColumn},
	}
	bidsLayout = layout{
		what:     "bids",
		limit:    MaxBids,
		example:  "Lot, Bidder, Amount",
		need:     []*column{lotColumn, bidderColumn, amountColumn},
		optional: []*column{currencyColumn},
	}
	stepsLayout = layout{what: "steps", limit: MaxSteps, example: "From, Step", need: []*column{fromColumn, stepColumn}}
)

func (l *layout) columns() []*column { return slices.Concat(l.need, l.optional) }

// heading is a header cell taken apart: "Start price (€)" is startprice, with the note €.
type heading struct {
	name   string
	notes  []string
	signed bool // it ends in a number sign
}

var (
	bracketed = regexp.MustCompile(`[(\[][^)\]]*[)\]]`)
	// "Item #" is the number of an item, and "Item" its title.
	numberSign = regexp.MustCompile(`(?i)(#|№|\bn[°º])[\s.:*]*$`)
)

func parseHeading(text string) (h heading) {
	const longest = 100
	if len(text) > longest {
		return h
	}
	words := func(s string) []string {
		return strings.FieldsFunc(s, func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !isSign(r)
		})
	}
	h.signed = numberSign.MatchString(text)
	h.notes = words(strings.Join(bracketed.FindAllString(text, -1), " "))
	name := words(numberSign.ReplaceAllString(bracketed.ReplaceAllString(text, " "), " no"))
	if last := len(name) - 1; last > 0 && isUnit(name[last]) {
		h.notes = append(h.notes, name[last])
		name = name[:last]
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

// isCalled reports whether h has the name. Before a price, "Item" or "Lot" adds nothing, except that "Item price" is often its worth.
func (c *column) isCalled(h heading, name string) bool {
	return h.name == name || c.money && name != c.weak && (h.name == "item"+name || h.name == "lot"+name)
}

// isNamedBy reports whether h has one of c's exact names.
func (c *column) isNamedBy(h heading) bool {
	return slices.ContainsFunc(c.names, func(name string) bool { return c.isCalled(h, name) })
}

// find returns the places that name c best. An empty column gives way to one with values, and a vague name needs values.
func (c *column) find(header []heading, isEmpty func(place int) bool) (places []int) {
	for place, h := range header {
		if c.isNamedBy(h) {
			places = append(places, place)
		}
	}
	if len(places) > 0 {
		if filled := slices.DeleteFunc(slices.Clone(places), isEmpty); len(filled) > 0 {
			return filled
		}
		return places[:1]
	}
	// Beside "yes", a column headed "no" is a tally.
	tally := slices.ContainsFunc(header, func(h heading) bool { return h.name == "yes" })
	for _, name := range c.vague {
		for place, h := range header {
			isTally := tally && name == "no" && !h.signed
			if c.isCalled(h, name) && !isEmpty(place) && !isTally {
				places = append(places, place)
			}
		}
		if len(places) > 0 {
			break
		}
	}
	return places
}

// score counts the columns that r names, and returns one that it needs and lacks.
// A choice by letters counts for nothing, so it cannot move the header that the user chose from.
func (l *layout) score(r row) (score int, missing *column) {
	header := headings(r)
	for i, c := range l.columns() {
		which := l.chosen[c]
		isChosen := which != "" && which != none && len(headed(r, which)) > 0
		if isChosen || len(c.find(header, func(int) bool { return false })) > 0 {
			score++
		} else if i < len(l.need) && missing == nil {
			missing = c
		}
	}
	return score, missing
}
