//go:build unix

package test

import (
	"context"
	"os"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

// BenchmarkSiteLosesItsLeader measures how long a site of three that is cut off takes to grant and to order again, for a
// client that was at the station which is lost. A process that is killed closes its links. One that is stopped
// falls silent, as a machine does that has lost its power. Each round has a new cluster:
//
//	go test ./test -run '^$' -bench SiteLosesItsLeader -benchtime 10x
func BenchmarkSiteLosesItsLeader(b *testing.B) {
	for _, loss := range []struct {
		name   string
		signal os.Signal
	}{{"killed", os.Kill}, {"silent", syscall.SIGSTOP}} {
		b.Run(loss.name, func(b *testing.B) {
			var grants, writes []time.Duration
			for b.Loop() {
				grant, write := timeLossOfLeader(b, loss.signal)
				grants, writes = append(grants, grant), append(writes, write)
			}
			b.ReportMetric(0, "ns/op") // it would be that of starting a cluster
			for what, times := range map[string][]time.Duration{"grant": grants, "write": writes} {
				slices.Sort(times)
				b.ReportMetric(times[len(times)/2].Seconds(), "s-to-"+what+"-median")
				b.ReportMetric(times[len(times)-1].Seconds(), "s-to-"+what+"-worst")
			}
		})
	}
}

func timeLossOfLeader(b *testing.B, signal os.Signal) (grant, write time.Duration) {
	c := rig.NewCluster(b, rig.Layout{Hubs: 1})
	stations, uplink := c.AddSite("wh")
	defer func() {
		for _, p := range slices.Concat(stations, c.Hubs) {
			p.Kill()
		}
	}()
	c.Run("place", "wh/", "--site", "wh")
	c.Run("group", "create", "wh/picks")
	uplink.Cut()
	for _, station := range stations {
		awaitCutOff(c.At(station))
	}
	var leader *rig.Process
	rig.Until(b, "a station leads", func() bool {
		seat := seats(c.At(stations...))
		for _, station := range stations {
			if seat[station.Name] == "leader" {
				leader = station
			}
		}
		return leader != nil
	})

	client := c.Dial(baton.Config{}, leader)
	defer client.Close()
	ctx, cancel := context.WithTimeout(b.Context(), rig.Patience)
	defer cancel()
	work := func(lock string) {
		began := time.Now()
		var calls sync.WaitGroup
		var refused, unsent error
		calls.Go(func() {
			_, refused = client.Lock(ctx, lock)
			grant = time.Since(began)
		})
		calls.Go(func() {
			_, unsent = client.Group("wh/picks").Publish(ctx, []byte(lock))
			write = time.Since(began)
		})
		calls.Wait()
		auctionOK(b, refused)
		auctionOK(b, unsent)
	}
	work("wh/before")
	leader.Signal(signal)
	work("wh/after")
	return grant, write
}
