package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/link/credentials"
	"github.com/baton/baton/internal/role/hub"
	"github.com/baton/baton/internal/rules/identity"
	placing "github.com/baton/baton/internal/rules/place"
)

func (a *app) restoreCommand() *cobra.Command {
	var (
		config hub.RestoreConfig
		quiet  time.Duration
	)
	cmd := &cobra.Command{
		Use:   "restore FILE --data DIR",
		Short: "Make a cluster of one hub from a backup",
		Long: `Make a cluster of one hub from a backup, in an empty directory. Stop every old hub first, and for good.

Leases end, unused tokens are void, running auctions pause, and fences go on above all earlier ones.
It lists the kept holds, identities and agents, which may have changed since the backup was taken.

Every admin but you is suspended until you run "baton identity confirm NAME". What a station has seen
revoked or narrowed since the backup holds again once that station reaches the new hub.

Old holders may still be at work, so no lock is granted until their leases must have run out: for 20 s, or
longer if the backup has a lease with a longer TTL. Give --lock-delay if you know better.

A site may have had names placed at it since the backup. So locks and groups also wait until every site has linked,
or has been revoked, or you have run "baton places go-on-without SITE".`,
		Example: `  baton restore monday.backup --data hub4
  baton hub --data hub4 --listen 127.0.0.1:7401`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if config.Data == "" {
				return fault.Usage.Errorf("give --data DIR, a new directory for the restored hub")
			}
			if cmd.Flags().Changed("lock-delay") {
				config.Quiet = &quiet
			}
			if config.Admin, err = a.credsAtHand(); err != nil {
				return err
			}
			file, err := os.Open(args[0])
			if err != nil {
				return fault.Invalid.Errorf("cannot read the backup: %w", err)
			}
			defer file.Close()
			count := a.newByteCount(cmd.Context(), "read")
			config.File = io.TeeReader(file, count)
			config.FileName = args[0]
			config.Log = a.logger(new(serverFlags))
			done, err := hub.Restore(config)
			count.stop()
			if err != nil {
				return err
			}
			return a.reportRestoration(config.Data, done)
		},
	}
	cmd.Flags().StringVar(&config.Data, "data", "", "data `DIR` for the new hub, empty or missing")
	cmd.Flags().StringVar(&config.Name, "name", "", "`NAME` of the new hub, which no identity has had (default \"restored\")")
	durationVar(cmd.Flags(), &quiet, "lock-delay", "", 0, "grant no lock for this long after the hub starts: 5s more than any client's TTL, or 0 if all clients are stopped")
	return cmd
}

// credsAtHand returns the credentials that other commands would use. Only a file named by --creds must be there:
// the usual one may have gone with the old cluster.
func (a *app) credsAtHand() (*identity.Creds, error) {
	if a.client.Creds != "" {
		return credentials.Load(a.client.Creds)
	}
	path, _ := credentials.Find()
	creds, _ := credentials.Load(path)
	return creds, nil
}

func (a *app) reportRestoration(data string, done hub.Restoration) error {
	adminFile := filepath.Join(data, credentials.AdminFile)
	var rows []row
	add := func(kind, name, detail string, object map[string]any) {
		object["kind"] = kind
		object["name"] = name
		rows = append(rows, row{kind + "\t" + name + "\t" + detail, object})
	}
	add("hub", done.Hub, "new; its state is as of "+exactTime(done.Taken), map[string]any{
		"time": exactTime(done.Taken), "locks_delayed_for": done.LockDelay.Seconds(), "voided_tokens": done.VoidedTokens, "admin": done.Admin,
	})
	for _, name := range done.FormerHubs {
		add("former-hub", name, "removed; never start it again", map[string]any{})
	}
	for _, id := range done.Identities {
		role := identity.RoleName(id.Role)
		if id.Suspended {
			add("identity", id.Name, "admin, suspended; if you still trust it, run `baton identity confirm`",
				map[string]any{"role": role, "rights": []string{}, "suspended": true})
			continue
		}
		add("identity", id.Name, strings.Join(append([]string{role}, id.Rights...), " "), map[string]any{"role": role, "rights": append([]string{}, id.Rights...)})
	}
	for _, c := range done.KeptHolds {
		add("kept-hold", strings.Join(c.Names, ","), fmt.Sprintf("owner %s of %s, fence %d", c.Owner, c.Identity, c.Fence),
			map[string]any{"owner": c.Owner, "identity": c.Identity, "fence": strconv.FormatUint(c.Fence, 10)})
	}
	for _, name := range done.PausedAuctions {
		add("auction", name, "paused; go on with `baton auction resume`", map[string]any{})
	}
	for _, away := range done.Agents {
		add("agent", away.Id, "was away from home, at "+away.Holder, map[string]any{"site": away.Holder})
	}
	for _, p := range done.Places.Placements {
		add("placement", p.Prefix, "at "+placing.Title(p.Site), map[string]any{"site": p.Site})
	}
	for _, site := range done.Places.Unheard {
		add("site", site, "has yet to link, and may have placements that the backup lacks", map[string]any{})
	}
	if err := a.printTable("REVIEW\tNAME\tDETAIL", rows); err != nil {
		return err
	}
	a.notify("restored; unused tokens made void: %d", done.VoidedTokens)
	if done.NewAdmin {
		a.notify("no admin's credentials were at hand, so %s is for a new admin, %s, which can confirm the old ones", adminFile, done.Admin)
	}
	if done.LockDelay > 0 {
		a.notify("no lock will be granted for %v after the hub starts, so that old holders' leases can run out", done.LockDelay)
	}
	if len(done.Places.Unheard) > 0 {
		a.notify("locks and groups will wait until each listed site has linked; if one cannot, see `baton places go-on-without --help`")
	}
	a.notify("stop any station that was enrolled after the backup: the hubs refuse it, and may not learn of its names")
	a.notify("start the hub with: baton hub --data %s --listen ADDR", shellquote.Join(data))
	return nil
}
