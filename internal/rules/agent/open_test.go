package agent

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
)

func TestOneSignatureCoversABatchAndNothingElse(t *testing.T) {
	authority, _ := identity.NewAuthority(time.Now())
	creds := &identity.Creds{Name: "ann", Seed: make([]byte, 32), Pin: identity.Pin(authority)}
	owner, _ := Endorse(authority, &proto.Identity{Name: "ann", Key: identity.Public(creds.Key()), Rights: []string{"agent:s"}})
	plan := &proto.AgentPlan{
		Id: NewID(make([]byte, IDBytes), "lab"), Name: "n", Dispatch: proto.AgentDispatch_AGENT_DISPATCH_ITINERARY,
		Steps: []*proto.AgentStep{{Name: "s", Service: "s"}}, Batch: &proto.AgentBatch{EverySite: true},
	}
	signed, _ := Seal(creds, plan)
	body := &proto.AgentBody{Plan: signed, Owner: owner}
	for number := range uint32(2) { // the second time, it is remembered
		leg := &proto.AgentLeg{Id: MemberID(plan.Id, number+1), Owner: "ann"}
		if got, _, err := OpenLeg(body, leg, creds.Pin); err != nil || !proto.Equal(got, plan) {
			t.Fatalf("got %v, %v", got, err)
		}
	}
	if _, err := Open(body, []byte("another cluster")); !errors.Is(err, fault.Denied) {
		t.Errorf("another cluster's pin gave %v", err)
	}

	// A server that knows no batches decodes the plan as it is.
	plain := new(proto.AgentPlan)
	if err := proto.Unmarshal(signed.Payload, plain); err != nil {
		t.Fatal(err)
	}
	if err := CheckPlan(plain); err == nil || !strings.Contains(err.Error(), "run a newer baton") {
		t.Errorf("it would have run the batch as one agent: %v", err)
	}

	signed.Payload = append(signed.Payload, 4<<3, 99) // an urgency
	if _, err := Open(body, creds.Pin); !errors.Is(err, fault.Denied) {
		t.Errorf("another plan under the same signature gave %v", err)
	}
}
