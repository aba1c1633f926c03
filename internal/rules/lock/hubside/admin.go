package hubside

import (
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/place"
)

// Force ends the recorded hold that has this fence, for the admin named by.
// If the fence may be that of a lent hold, it asks the station to record it, and returns fault.Unavailable: try again.
func (e *Entry) Force(f *proto.LockForce, by string) error {
	defer e.settle()
	if err := lock.CheckForce(f); err != nil {
		return err
	}
	if err := CheckWritable(e.tx, f.Name); err != nil {
		return err
	}
	l := e.lock(f.Name)
	if lends(l.Loan, f.Fence) {
		l.Loan.Recall = true
		return fault.Unavailable.Errorf("the station %s has yet to hand over the lock %s; if it is down, the hold ends with its lease",
			FindRun(e.tx, l.Loan.Run).GetStation(), f.Name)
	}
	for _, p := range l.Holders {
		if c := e.claim(p.Claim); c != nil && c.Fence == f.Fence {
			record := forced.Text(f.Name).Number(f.Fence)
			place.Note(e.tx, place.StakeOf(e.tx, f.Name), f.Name, record)
			kv.Save(e.tx, record, &proto.LockForce{
				Name:     f.Name,
				Fence:    f.Fence,
				Why:      f.Why,
				By:       by,
				Time:     e.stamp,
				Identity: c.Identity,
				Owner:    c.Owner,
			})
			e.drop(c, fault.Lost.Errorf("%s forced the hold on %s to end: %s", by, f.Name, f.Why))
			return nil
		}
	}
	return fault.Conflict.Errorf("no hold on %s has the fence %d now; see `baton locks` for the current ones", f.Name, f.Fence)
}

// SetLimit gives a lock a limit that overrides its callers', or with 0 takes it away. It evicts nobody.
func (e *Entry) SetLimit(s *proto.LockLimit) error {
	defer e.settle()
	if err := lock.CheckName(s.Name); err != nil {
		return err
	}
	if err := lock.CheckLimit(s.Limit); err != nil {
		return err
	}
	if err := CheckWritable(e.tx, s.Name); err != nil {
		return err
	}
	l := e.lock(s.Name)
	l.Limit = s.Limit
	e.stowLimit(l)
	if l.Limit <= 1 {
		return nil
	}
	if l.Loan != nil { // a baton admits one at a time
		l.Loan.Recall = true
	}
	e.refuseLoans(l)
	return nil
}
