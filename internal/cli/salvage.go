package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/door/shape"
	"github.com/baton/baton/internal/role/site"
	"github.com/baton/baton/internal/rules/group"
)

func (a *app) salvageCommand() *cobra.Command {
	var data string
	cmd := &cobra.Command{
		Use:   "salvage --data DIR",
		Short: "Print the entries of a stopped site that the hubs never got",
		Long: `Print the entries in a stopped station's data directory that the hubs are not known to have, as JSON lines.
It is for a site whose names were taken with "baton place --site-is-gone". It changes nothing.

Each line is as from "baton sub --json", with the group's name. The first few of a group may have reached the hubs
just before the cut, with the answer lost, so compare their numbers with what the hubs had.`,
		Example: "  baton salvage --data /var/lib/baton > lost.jsonl",
		Args:    arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			if data == "" {
				return fault.Usage.Errorf("give --data DIR, the data directory of the site's station")
			}
			a.json = true
			return site.Salvage(data, a.logger(new(serverFlags)), a.printSalvaged)
		},
	}
	cmd.Flags().StringVar(&data, "data", "", "the station's data `DIR`")
	return cmd
}

// printSalvaged prints a block's entries, from one onwards.
func (a *app) printSalvaged(name string, from uint64, b *proto.GroupBlock) error {
	kinds := map[proto.GroupBlock_Kind]baton.EntryKind{
		proto.GroupBlock_MESSAGE: baton.KindMessage,
		proto.GroupBlock_JOINED:  baton.KindJoined,
		proto.GroupBlock_LEFT:    baton.KindLeft,
	}
	messages := group.InBlock(b)
	packed := b.Packed
	for seq := b.First; seq <= b.Last; seq++ {
		e := baton.Entry{Seq: seq, Kind: kinds[b.Kind], Sender: b.Sender, Time: time.Unix(0, b.Time)}
		e.Data, packed, _ = group.Unpack(packed)
		if seq < from {
			continue
		}
		label := messages.Label(seq - b.First)
		e.Topic = label.GetTopic()
		e.Retain = label.GetRetain()
		e.Properties = label.GetProperties()
		line := struct {
			Group string `json:"group"`
			shape.Entry
		}{name, shape.EntryOf(e)}
		if err := a.print("", line); err != nil {
			return err
		}
	}
	return nil
}
