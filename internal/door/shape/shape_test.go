package shape

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
)

func TestEachShapeIsWrittenAsDocumented(t *testing.T) {
	const at = `"2020-01-02T03:04:05Z"`
	var (
		when    = time.Date(2020, 1, 2, 4, 4, 5, 0, time.FixedZone("east", 3600))
		euros   = baton.Currency{Code: "EUR", Decimals: 2}
		bidding = baton.Standing{Lot: "7", Status: baton.LotOpen, Leader: 3, Price: 1050, Bids: 1}
		verdict = VerdictOf(baton.Verdict{ID: 9, Paddle: 3, Outcome: baton.BidLeading, Receipt: []byte(`{"receipt":"AQI="}` + "\n")},
			baton.Bid{Lot: "7", Amount: 2000}, "ann", euros)
		event = EventOf(baton.AuctionEvent{Seq: 4, Time: when, Kind: baton.EventExtended, Standing: bidding}, euros)
		lift  = LockOf(baton.LockInfo{
			Name:        "lift",
			Holders:     []baton.LockParty{{Identity: "ann", Fence: 1 << 60, Age: 1118900 * time.Microsecond, Silent: -1}},
			Waiters:     []baton.LockParty{{Identity: "bob", Shared: true, Limit: 5, Reserved: true}},
			Unreachable: []string{"yard"},
		})
	)
	const (
		ann       = `"identity":"ann","state":"held","fence":"1152921504606846976","age":1.118`
		bob       = `"identity":"bob","state":"reserved","age":0,"silent":0,"shared":true`
		lot       = `"lot":"7","status":"open","leader":3,"price":"10.50","bids":1`
		bid       = `"id":9,"lot":"7","bidder":"ann","paddle":3,"amount":"20.00","outcome":"leading","message":"","duplicate":false,"receipt":"AQI="`
		extension = `"seq":4,"time":` + at + `,"kind":"extended"`
		listed    = `"id":"a","name":"","owner":"","state":"","urgency":0,"step":"","site":"","arrived":` + at + `,"attempts":0,"exit_code":0`
	)
	for _, c := range []struct {
		value any
		want  string
	}{
		{lift, `{"name":"lift","holders":[{` + ann + `}],"waiters":[{` + bob + `,"limit":5}],"unreachable":["yard"]}`},
		{lift.Lines(), `[{"name":"lift","state":"unknown","station":"yard"},{"name":"lift",` + ann + `},{"name":"lift",` + bob + `}]`},
		{LockOf(baton.LockInfo{Name: "a", Limit: 2}), `{"name":"a","limit":2,"holders":[],"waiters":[]}`},
		{LockOf(baton.LockInfo{Name: "a", Limit: 2}).Lines(), `[{"name":"a","state":"free","limit":2}]`},

		{
			GroupOf(baton.GroupInfo{Name: "g", Owner: "ann", Member: true, GroupConfig: baton.GroupConfig{MaxAge: 90 * time.Second}}, "ann"),
			`{"name":"g","open":false,"history":false,"max_age":90,"status":"owner","owner":"ann","member":true,"invited":false,"bytes":0,"count":0,"last":0}`,
		},
		{PublishedOf(0), `{"stored":true}`},
		{EntryOf(baton.Entry{Seq: 1, Last: 1, Kind: baton.KindMessage, Time: when}), `{"seq":1,"kind":"message","time":` + at + `,"text":""}`},
		{EntryOf(baton.Entry{Seq: 1, Last: 1, Kind: baton.KindMessage, Data: []byte{0xff}}), `{"seq":1,"kind":"message","base64":"/w=="}`},
		{EntryOf(baton.Entry{Seq: 1, Last: 8, Kind: baton.KindGap}), `{"seq":1,"last":8,"kind":"gap"}`},

		{verdict, `{` + bid + `}`},
		{verdict.Line(2), `{"row":2,` + bid + `,"reason":""}`},
		{event, `{` + extension + `,"lot":{` + lot + `}}`},
		{event.Line(), `{` + extension + `,` + lot + `}`},
		{EventOf(baton.AuctionEvent{Seq: 4, Time: when, Kind: baton.EventOwner}, euros), `{"seq":4,"time":` + at + `,"kind":"owner"}`},
		{EventOf(baton.AuctionEvent{Seq: 4, Time: when, Kind: baton.EventOwner}, euros).Line(), `{"seq":4,"time":` + at + `,"kind":"owner"}`},

		{ListedAgentOf(baton.AgentStatus{ID: "a", Arrived: when}), `{` + listed + `}`},
		{AgentOf(baton.AgentStatus{ID: "a", Arrived: when}), `{` + listed + `,"route":[]}`},
		{
			OutcomeOf(baton.Result{ID: "a", State: "failed", ExitCode: 3, Attempts: 1}, fault.Failed.Errorf("no")),
			`{"id":"a","exit_code":3,"attempts":1,"failure":{"code":"failed","message":"no"},"state":"failed"}`,
		},
	} {
		got, err := json.Marshal(c.value)
		if err != nil || string(got) != c.want {
			t.Errorf("%T is written as\n%s (%v); want\n%s", c.value, got, err, c.want)
		}
	}
}

func TestStrayBytesInLinesAndArgumentsStayApart(t *testing.T) {
	shown := AgentOf(baton.AgentStatus{Line: "caf\xe9", Programs: []baton.Program{{Args: []string{"caf\xe9"}}}})
	for _, got := range []string{shown.Line, shown.Programs[0].Args[0], BatchMemberOf(baton.Result{Line: "caf\xe9"}).Line} {
		if got != "caf%E9" {
			t.Errorf("got %q", got)
		}
	}
}
