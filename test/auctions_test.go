package test

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

func TestAuctionsOnOneHub(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	admin := c.Dial(baton.Config{}, c.Hubs...)
	creds := map[string]string{"admin": c.Admin}
	for _, name := range []string{"ann", "bob", "cat"} {
		creds[name] = enrolBidder(c, admin, name)
	}
	for name, check := range map[string]func(*testing.T, auctionRoom){
		"a sale":    checkASaleFromTheCommandLine,
		"bad input": checkAuctionInput,
		"eBay":      checkTheEBayHistories,
		"the fleet": checkTheFleetExample,
		"replays":   checkReplayedBids,
		"secrets":   checkAuctionSecrets,
		"guests":    checkAuctionGuests,
		"the close": checkBidsThatRaceTheClose,
		"a big one": checkALargeCatalogue,
	} {
		t.Run(name, func(t *testing.T) {
			room := auctionRoom{*c, creds}
			room.T, room.Home = t, t.TempDir()
			room.Shell = room.At(c.Hubs...)
			check(t, room)
		})
	}
}

// auctionRoom is a shared cluster, with a shell of one test's own.
type auctionRoom struct {
	rig.Cluster
	creds map[string]string
}

func (r auctionRoom) as(who string) rig.Shell { return r.With("BATON_CREDS=" + r.creds[who]) }

func (r auctionRoom) client(who string) *baton.Client {
	return r.Dial(baton.Config{Creds: r.creds[who]}, r.Hubs...)
}

const auctionPNG = "\x89PNG\r\n\x1a\n"

func checkASaleFromTheCommandLine(t *testing.T, r auctionRoom) {
	picture := auctionPNG + strings.Repeat("pixels", 100_000)
	auctionFile(t, r.Home, "photos/Vase.PNG", picture)
	auctionFile(t, r.Home, "photos/27A_1.png", auctionPNG)
	auctionFile(t, r.Home, "steps.csv", "from;step\n0;5\n100;10\n")
	auctionFile(t, r.Home, "lots.csv", "\ufeffLotNum;Title;StartPrice;Reserve Price;ImageFile.1\r\n1;Vase;10,00 €;;vase.png\r\n27A;=1+1;20;1.000,00;\r\n3;Rug;5;;\r\n")
	auctionFile(t, r.Home, "bids.csv", "lot,bidder,amount\n1,Mrs Brown,120\n1,41,20\n27A,41,999\n9,41,5\n")
	ann, clerk := r.as("ann"), r.as("cat")
	r.Run("auction", "create", "gala", "--lots", "lots.csv", "--currency", "eur", "--steps", "steps.csv", "--images", "photos", "--clerk", "cat")
	ann.Fails(77, "auction join", "auction", "bid", "gala", "1", "10")
	ann.Run("auction", "join", "gala")
	ann.Fails(1, "not_started", "auction", "bid", "gala", "1", "10")
	watcher := r.Start("baton", "auction", "watch", "gala", "--json")
	clerk.Run("auction", "start", "gala")

	ann.Run("auction", "bid", "gala", "1", "100", "--receipt", "mine")
	var answers []string
	for _, row := range auctionJSON(t, clerk.Run("auction", "import", "gala", "bids.csv", "--json")) {
		answers = append(answers, fmt.Sprint(row["lot"], " ", row["bidder"], " ", row["outcome"], " ", row["reason"]))
	}
	if want := []string{"1 Mrs Brown leading ", "1 41 refused too_low", "27A 41 leading ", "9 41 refused unknown_lot"}; !slices.Equal(answers, want) {
		t.Errorf("the import answers %q", answers)
	}
	ann.Fails(1, "at least 120.00 EUR", "auction", "bid", "gala", "1", "119.99", "--receipt", "mine")
	slip := clerk.Run("auction", "bid", "gala", "1", "5000", "--exact", "--for", "41")
	for _, forbidden := range [][]string{{"void", "gala", slip, "--why", "no"}, {"close", "gala"}, {"export", "gala"}, {"bidders", "gala"}, {"bid", "gala", "1", "9000", "--for", "bob"}} {
		ann.Fails(77, "clerks", append([]string{"auction"}, forbidden...)...)
	}
	clerk.Run("auction", "void", "gala", slip, "--why", "a slip")
	r.Run("auction", "add", "gala", "4", "Lamp", "--start", "1", "--buy-now", "30")
	r.Run("auction", "edit", "gala", "4", "--title", "Lamp, brass")
	r.Run("auction", "extend", "gala", "4", "1h")
	r.Run("auction", "withdraw", "gala", "3")
	ann.Run("auction", "bid", "gala", "4", "30", "--receipt", "mine")
	r.Fails(1, "stays sealed", "auction", "export", "gala")
	r.Run("auction", "close", "gala", "1")
	r.Run("auction", "close", "gala")
	r.Fails(1, "closed", "auction", "start", "gala")

	const results = "lot,title,status,winner,price,bids\n1,Vase,sold,Mrs Brown,110.00,2\n27A,'=1+1,unsold,,,1\n3,Rug,withdrawn,,,0\n4,\"Lamp, brass\",sold,ann,30.00,1"
	if got := r.Run("auction", "results", "gala"); got != results {
		t.Errorf("the results are:\n%s", got)
	}
	if got := ann.Run("auction", "results", "gala"); got != strings.Replace(results, "Mrs Brown", "paddle 1003", 1) {
		t.Errorf("a bidder's results are:\n%s", got)
	}
	var winners []string
	code := watcher.Wait()
	for _, event := range auctionJSON(t, watcher.Stdout.String()) {
		if event["kind"] == "lot_closed" {
			winners = append(winners, fmt.Sprint(event["lot"], " ", event["winner"], " ", event["price"]))
		}
	}
	if code != 0 || !slices.Equal(winners, []string{"4 ann 30.00", "1 Mrs Brown 110.00", "27A <nil> <nil>"}) {
		t.Errorf("the watcher saw %q, and exited with %d", winners, code)
	}
	gala := r.client("ann").Auction("gala")
	for i, l := range auctionItems(t, gala.Lots(rig.Context(t)))[:2] {
		if got, err := gala.Download(rig.Context(t), l.Pictures[0]); err != nil || string(got) != []string{picture, auctionPNG}[i] {
			t.Errorf("the picture of lot %s has %d bytes: %v", l.ID, len(got), err)
		}
	}
	checkVerifying(t, r)
}

func checkVerifying(t *testing.T, r auctionRoom) {
	record, cluster := r.Run("auction", "export", "gala"), r.client("ann").Cluster()
	offline := rig.NewShell(t)
	verify := func(record string, flags ...string) rig.Result {
		args := []string{"auction", "verify", auctionFile(t, offline.Home, "record", record), "--receipt", filepath.Join(r.Home, "mine")}
		return offline.Try("", append(args, flags...)...)
	}
	if got := verify(record); got.Code != 0 || !strings.Contains(got.Stdout, cluster+", BY ITS OWN WORD") || !strings.Contains(got.Stdout, "receipts matched: 3") {
		t.Errorf("with no cluster to trust: %+v", got)
	}
	if got := verify(record, "--creds", r.creds["ann"]); got.Code != 0 || got.Stderr != "" || !strings.Contains(got.Stdout, cluster+", which you trust") {
		t.Errorf("with credentials: %+v", got)
	}
	if got := verify(record, "--cluster", strings.Repeat("0", 64)); got.Code != 1 || !strings.Contains(got.Stderr, cluster) {
		t.Errorf("trusting another cluster: %+v", got)
	}
	lines := strings.Split(record, "\n")
	i := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, `"amount":"100.00"`) })
	for how, changed := range map[string][]string{
		"changed": {strings.Replace(lines[i], "100.00", "900.00", 1), lines[i+1]}, "dropped": {lines[i+1]}, "moved": {lines[i+1], lines[i]},
	} {
		if got := verify(strings.Join(slices.Concat(lines[:i], changed, lines[i+2:]), "\n")); got.Code != 1 || !strings.Contains(got.Stderr, "does not verify") {
			t.Errorf("with a bid %s: %+v", how, got)
		}
	}
}

func checkAuctionInput(t *testing.T, r auctionRoom) {
	auctionFile(t, r.Home, "good.csv", "lot,title,start,image\n1,Vase,100,vase.png\n")
	auctionFile(t, r.Home, "bad.csv", "lot,title,start\n1,Vase,100\n2,Rug,ten\n")
	auctionFile(t, r.Home, "bids.csv", "lot,bidder,amount\n1,41,100\n1,42,200.5\n")
	auctionFile(t, r.Home, "photos/vase.png", "<svg/>")
	create := []string{"auction", "create", "yen", "--currency", "JPY"}
	r.Fails(65, "row 3", append(create, "--lots", "bad.csv")...)
	r.Fails(65, "not in", append(create, "--lots", "good.csv", "--images", ".")...)
	r.Fails(65, "JPEG", append(create, "--lots", "good.csv", "--images", "photos")...)
	r.Fails(65, "has passed", append(create, "--closes", "2001-01-01 12:00")...)
	r.With("TZ=America/New_York").Fails(65, "ambiguous", append(create, "--closes", "2030-11-03 01:30")...)
	r.Fails(1, "no auction", "auction", "results", "yen")

	r.Run(append(create, "--lots", "good.csv")...)
	r.Run("auction", "start", "yen")
	r.Fails(65, "row 3", "auction", "import", "yen", "bids.csv")
	r.Fails(65, "100.5", "auction", "bid", "yen", "1", "100.5")
	r.Fails(65, "no bid was made", "auction", "bid", "yen", "1", "100", "--receipt", "photos")
	r.Fails(64, "--for", "auction", "bid", "yen", "1", "100", "--for", "")
	r.Run("auction", "bid", "yen", "1", "1200", "--exact")
	if got := r.Run("auction", "results", "yen"); !strings.HasSuffix(got, "\n1,Vase,open,,1200,1") {
		t.Errorf("after one good bid, the results are:\n%s", got)
	}
}

func auctionRows(t *testing.T, text string) [][]string {
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	auctionOK(t, err)
	return rows[1:]
}

func checkTheEBayHistories(t *testing.T, r auctionRoom) {
	data, _ := filepath.Abs("../../shared/data")
	read := func(name string) [][]string {
		text, err := os.ReadFile(filepath.Join(data, name))
		if os.IsNotExist(err) {
			t.Skipf("the eBay histories cannot be shipped with the project, and are not in %s", data)
		}
		auctionOK(t, err)
		return auctionRows(t, string(text))
	}
	bids, prices := read("ebay-bids.csv"), map[string]string{}
	for _, row := range read("ebay-closing-prices.csv") {
		prices[row[0]] = row[1]
	}
	replay := func(name, file string) (matches, tooLow int) {
		r.Run("auction", "create", name, "--lots", filepath.Join(data, "ebay-lots.csv"))
		r.Run("auction", "start", name)
		answers := auctionJSON(t, r.Run("auction", "import", name, file, "--json"))
		if len(answers) != len(bids) {
			t.Errorf("%d bids got %d answers", len(bids), len(answers))
		}
		for _, answer := range answers {
			if answer["reason"] == "too_low" {
				tooLow++
			}
		}
		r.Run("auction", "close", name)
		for _, row := range auctionRows(t, r.Run("auction", "results", name)) {
			if row[4] == prices[row[0]] {
				matches++
			}
		}
		return matches, tooLow
	}
	if matches, tooLow := replay("ebay", filepath.Join(data, "ebay-bids.csv")); matches != 448 || tooLow != 4 {
		t.Errorf("as recorded, %d prices match and %d bids are too low; want 448 and 4", matches, tooLow)
	}
	if testing.Short() {
		return
	}
	verifyAuction(t, r.client("admin"), "ebay")

	// eBay shows the winner's maximum as the closing price. With that maximum raised, the price must be computed.
	amount := func(row []string) float64 {
		x, err := strconv.ParseFloat(row[2], 64)
		auctionOK(t, err)
		return x
	}
	winning := map[string][]string{}
	for _, row := range bids {
		if best := winning[row[0]]; best == nil || amount(row) > amount(best) || (amount(row) == amount(best) && row[1] == best[1]) {
			winning[row[0]] = row
		}
	}
	for _, row := range winning {
		row[2] = "10000000.00"
	}
	var uncapped strings.Builder
	auctionOK(t, csv.NewWriter(&uncapped).WriteAll(append([][]string{{"lot", "bidder", "amount", "day"}}, bids...)))
	if matches, _ := replay("uncapped", auctionFile(t, r.Home, "uncapped.csv", uncapped.String())); matches != 370 {
		t.Errorf("with the winners uncapped, %d prices match; want 370", matches)
	}
}

func checkTheFleetExample(t *testing.T, r auctionRoom) {
	out, err := r.With("HOME="+os.Getenv("HOME")).Command("go", "run", "-C", mustAbs(t, ".."), "./examples/bidding").CombinedOutput()
	lines := strings.Split(strings.TrimSpace(string(out)), "\n")
	if err != nil || len(lines) != 20 {
		t.Fatalf("%v:\n%s", err, out)
	}
	positions := []int{0, 10, 20, 30, 40, 50, 60, 70, 80, 90}
	for i, line := range lines {
		var place, robot, distance int
		if _, err := fmt.Sscanf(line, fmt.Sprint("task-", i+1)+" at %d m: fleet-example/robot-%d, from %d m away, of 10 bids", &place, &robot, &distance); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		for other, position := range positions {
			if away := max(place-position, position-place); away < distance || (other == robot && away != distance) {
				t.Errorf("%q, and yet robot %d was at %d m", line, other, position)
			}
		}
		positions[robot] = place
	}
}
